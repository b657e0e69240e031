package teller_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"hongbao/envelope/teller"
	"hongbao/internal/cluster"
	"hongbao/internal/lab/replica/probe"
	"hongbao/internal/testbed"
)

// A turnKind plays one kind of turn on the victim. It calls arm where the steps begin to count.
type turnKind struct {
	name   string
	play   func(ctx context.Context, victim, rival *replica, arm func()) []reply
	commit func(probe.Request) bool // knows the write that makes it this kind
}

var turnKinds = []turnKind{
	{"first", firstTurn, isCommit},
	{"rejoining", rejoiningTurn, func(r probe.Request) bool {
		return isCommit(r) && bytes.Count(r.Body, []byte("-lock-")) == 3
	}},
	{"sealing", sealingTurn, func(r probe.Request) bool { return isCommit(r) && r.Mentions("/ledger/") }},
	{"contended", contendedTurn, isCommit},
	{"handing over", handingOverTurn, isCommit},
	{"unqueued", firstTurn, isUnqueued},
	{"unqueued, in conflict", conflictingTurn, isUnqueued},
	{"unqueued, and then queued", blockedTurn, isUnqueued},
}

func isCommit(r probe.Request) bool { return r.Op == probe.OpMulti && r.Mentions("/fund") }

func isUnqueued(r probe.Request) bool { return isCommit(r) && !r.Mentions("-lock-") }

func (k turnKind) scene(t *testing.T, z *cluster.ZooKeeper) *scene {
	s := newScene(t, z, 200)
	s.skipsQueue = strings.HasPrefix(k.name, "unqueued")
	return s
}

func firstTurn(ctx context.Context, victim, _ *replica, arm func()) []reply {
	arm()
	return []reply{victim.ask(ctx, "ann", "bo")}
}

func rejoiningTurn(ctx context.Context, victim, _ *replica, arm func()) []reply {
	s := victim.scene
	first, release := victim.stopped(ctx, teller.BeforeCommit, "ann")
	second := victim.begin(ctx, "bo")
	victim.awaitWaiting(2)
	s.awaitQueue("victim")
	arm()
	release()
	return []reply{receive(s, "the first answer", first), receive(s, "the second answer", second)}
}

func sealingTurn(ctx context.Context, victim, rival *replica, arm func()) []reply {
	earlier := crowd("earlier", usersPerPage)
	rival.pay(earlier...)
	rival.pay("bo")
	victim.scene.awaitQueue()
	arm()
	return []reply{victim.ask(ctx, append(crowd("later", usersPerPage), earlier[0], "ann", "bo")...)}
}

func contendedTurn(ctx context.Context, victim, rival *replica, arm func()) []reply {
	s := victim.scene
	theirs, release := rival.stopped(s.ctx, teller.BeforeCommit, "bo")
	arm()
	ours := victim.begin(ctx, "ann", "bo")
	testbed.Eventually(s, "the victim waits, or has its answer", func() bool {
		return victim.watching.Load() || len(ours) > 0
	})
	release()
	s.ok(receive(s, "the rival's answer", theirs).err)
	return []reply{receive(s, "the victim's answer", ours)}
}

// handingOverTurn has the rival wait behind the victim, and take its word that the lock is free.
func handingOverTurn(ctx context.Context, victim, rival *replica, arm func()) []reply {
	s := victim.scene
	ours, release := victim.stopped(ctx, teller.AfterLock, "ann", "bo")
	theirs := rival.begin(s.ctx, "bo")
	testbed.Eventually(s, "the rival waits", rival.watching.Load)
	arm()
	release()
	s.ok(receive(s, "the rival's answer", theirs).err)
	return []reply{receive(s, "the victim's answer", ours)}
}

// conflictingTurn has the rival pay between the victim's read and its commit.
func conflictingTurn(ctx context.Context, victim, rival *replica, arm func()) []reply {
	ours, release := victim.stopped(ctx, teller.BeforeCommit, "ann", "bo")
	rival.pay("bo")
	arm()
	release()
	return []reply{receive(victim.scene, "the victim's answer", ours)}
}

// blockedTurn has the victim find the lock taken.
func blockedTurn(ctx context.Context, victim, _ *replica, arm func()) []reply {
	s := victim.scene
	unblock := s.block()
	arm()
	ours := victim.begin(ctx, "ann", "bo")
	testbed.Eventually(s, "the victim waits, or has given up", func() bool {
		return victim.watching.Load() || len(ours) > 0
	})
	if claimed := s.fund().Claimed; claimed > 0 {
		s.Errorf("%d were paid while another held the lock", claimed)
	}
	unblock()
	return []reply{receive(s, "the victim's answer", ours)}
}

// A cut breaks the link at one request of a turn.
type cut struct {
	step      int
	loseReply bool // the server carries the request out
	lasting   bool // the link stays down, and the caller gives up
}

// A tally shows that the cuts reached the cases that matter.
type tally struct {
	struck, busy, unknown atomic.Int32
	commits               sync.Map // kind and loseReply, for each commit that was hit
}

func TestPromisesHoldWhenTheLinkIsCutAtAnyStep(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		var seen tally
		cases := map[string]func(*testing.T){}
		for _, kind := range turnKinds {
			for step := range countSteps(t, z, kind) + 1 { // timing can add one
				for _, c := range []cut{{step, false, false}, {step, true, false}, {step, false, true},
					{step, true, true}} {
					cases[fmt.Sprintf("%s/%+v", kind.name, c)] = func(t *testing.T) {
						c.play(kind.scene(t, z), kind, &seen)
					}
				}
			}
		}
		together(t, cases)

		t.Logf("%d cuts struck; callers heard busy %d times and unknown %d times", seen.struck.Load(), seen.busy.Load(),
			seen.unknown.Load())
		if seen.busy.Load() == 0 || seen.unknown.Load() == 0 {
			t.Error("the cuts should have led to both busy and unknown")
		}
		for _, kind := range turnKinds {
			for _, loseReply := range []bool{false, true} {
				if _, hit := seen.commits.Load(fmt.Sprint(kind.name, loseReply)); !hit {
					t.Errorf("no cut with loseReply=%t hit the commit of a %s turn", loseReply, kind.name)
				}
			}
		}
	})
}

func countSteps(t *testing.T, z *cluster.ZooKeeper, kind turnKind) int {
	s := kind.scene(t, z)
	victim := s.replica("victim")
	var steps atomic.Int32
	kind.play(s.ctx, victim, s.replica("rival"), func() { victim.onRequest(func(probe.Request) { steps.Add(1) }) })
	s.awaitQueue()
	return int(steps.Load())
}

func (c cut) play(s *scene, kind turnKind, seen *tally) {
	victim, rival := s.replica("victim"), s.replica("rival")
	ctx, giveUp := context.WithCancel(s.ctx)
	defer giveUp()
	var atCommit atomic.Bool
	plan := probe.Break{
		Skip: c.step, LoseReply: c.loseReply,
		Match: func(r probe.Request) bool { atCommit.Store(kind.commit(r)); return true },
		Then: func() {
			seen.struck.Add(1)
			if atCommit.Load() {
				seen.commits.Store(fmt.Sprint(kind.name, c.loseReply), true)
			}
			if c.lasting {
				victim.link.Cut()
				giveUp()
			}
		},
	}
	for _, answer := range kind.play(ctx, victim, rival, func() { victim.link.Break(plan) }) {
		switch {
		case errors.Is(answer.err, teller.ErrBusy):
			seen.busy.Add(1)
		case errors.Is(answer.err, teller.ErrUnknown):
			seen.unknown.Add(1)
		default:
			s.ok(answer.err)
		}
	}
	if c.lasting {
		rival.pay("meanwhile")
	} else {
		s.awaitQueue() // with nobody there to evict a node that was left behind
	}

	// A later turn of the victim's settles the one that was cut. Judge before anyone
	// asks again, while a user who heard busy must still be missing from the ledger.
	victim.insist("afterwards")
	s.judge()
	rival.pay("ann", "bo")
	victim.insist(append(crowd("rest", 200), "ann", "bo", "meanwhile")...)
	s.judge()
	if fund := s.fund(); fund.PaidCents != s.terms.TotalCents {
		s.Errorf("the drained envelope paid %s of %s", fund.PaidCents, s.terms.TotalCents)
	}
}
