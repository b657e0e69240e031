package teller_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/teller"
	"hongbao/internal/cluster"
	"hongbao/internal/lab/replica/probe"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
)

// The fund is unchanged when the old holder writes, so only the fence can refuse it.
func TestTheFenceRefusesAnEvictedHolder(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		s := newScene(t, z, 5)
		old, next := s.replica("old"), s.replica("next")
		ann, releaseOld := old.stopped(s.ctx, teller.BeforeCommit, "ann")
		bo, releaseNext := next.stopped(s.ctx, teller.BeforeCommit, "bo")
		releaseOld()
		if err := receive(s, "the old holder's turn", old.turns); !errors.Is(err, lockclient.ErrLost) {
			t.Fatalf("an evicted holder's write was not fenced: its turn ended with %v", err)
		}
		releaseNext()
		s.hears(envelope.Won, ann)
		s.hears(envelope.Won, bo)
		s.judge()
	})
}

// The old holder's node is put back by hand, so only the version can refuse it.
func TestTheVersionRefusesAStaleFund(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		s := newScene(t, z, 1)
		old := s.replica("old")
		ann, release := old.stopped(s.ctx, teller.BeforeCommit, "ann")
		node := s.lockPath() + "/" + s.queue()[0].Node
		s.replica("next").expect(envelope.Won, "bo")
		s.ok(s.witness.Client().Write(s.ctx, lockclient.Create(node, nil)))
		release()
		s.ok(receive(s, "the answer", ann).err)
		s.judge()
		s.is(<-old.turns, lockclient.ErrBadVersion)
	})
}

func TestAHolderWhoseSessionEndsPaysNothingFromTheOldFund(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		for _, point := range []teller.Step{teller.AfterLock, teller.AfterRead, teller.BeforeCommit} {
			s := newScene(t, z, 1)
			old := s.replica("old")
			ann, release := old.stopped(s.ctx, point, "ann")
			old.client.EndSession()
			s.replica("next").expect(envelope.Won, "bo")
			release()
			s.hears(envelope.Empty, ann)
			s.judge()
		}
	})
}

func TestALostReplyIsAnsweredFromTheLedger(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 1)
	r := s.replica("r1")
	r.link.Break(probe.Break{Match: isCommit, LoseReply: true})
	r.expect(envelope.Repeat, "ann") // and not empty, though the last share has gone
	s.judge()
}

func TestClaimsThatArriveDuringATurnShareTheNext(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 20)
	r := s.replica("r1")
	unblock := s.block()
	var answers []<-chan reply
	for _, user := range crowd("user", 30) {
		answers = append(answers, r.begin(s.ctx, user))
	}
	r.awaitWaiting(30)
	s.awaitQueue("witness", "r1")
	unblock()
	for _, answer := range answers {
		s.ok(receive(s, "an answer", answer).err)
	}
	// A caller is counted just before it is admitted, so a straggler may need a second turn.
	if fund := s.fund(); fund.Claimed != 20 || fund.Version > 2 {
		t.Errorf("%d claims took %d writes", fund.Claimed, fund.Version)
	}
	s.judge()
}

func TestAClaimWithdrawnBeforeItsTurnIsBusyAndNeverPaid(t *testing.T) {
	t.Parallel()
	for _, point := range []teller.Step{teller.AfterLock, teller.AfterRead} {
		s := newScene(t, testbed.Builtin(t), 5)
		r := s.replica("r1")
		ctx, giveUp := context.WithCancel(s.ctx)
		ann, release := r.stopped(ctx, point, "ann")
		giveUp()
		s.is(receive(s, "the answer", ann).err, teller.ErrBusy)
		release()
		r.expect(envelope.Won, "bo")
		s.judge()
	}
}

func TestAClaimThatATurnTookIsUnknownUntilAskedAgain(t *testing.T) {
	t.Parallel()
	for _, point := range []teller.Step{teller.BeforeCommit, teller.AfterCommit} {
		s := newScene(t, testbed.Builtin(t), 5)
		r := s.replica("r1")
		ctx, giveUp := context.WithCancel(s.ctx)
		answer, release := r.stopped(ctx, point, "ann", "bo")
		giveUp()
		s.is(receive(s, "the answer", answer).err, teller.ErrUnknown)
		release()
		r.expect(envelope.Repeat, "ann", "bo")
		s.judge()
	}
}

func TestAClaimWaitsNoLongerThanTheLimit(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 5)
	s.block()
	err := s.replicaWith("r1", teller.Options{MaxWait: 50 * time.Millisecond}).ask(s.ctx, "ann").err
	s.is(err, teller.ErrBusy)
	s.is(err, context.DeadlineExceeded)
}

func TestPastTheWaitingLimitATellerShedsLoadAndRecovers(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 5)
	r := s.replicaWith("r1", teller.Options{MaxWaiting: 3})
	unblock := s.block()
	admitted := r.begin(s.ctx, "ann", "bo")
	r.awaitWaiting(2)
	s.is(r.ask(s.ctx, "cy", "di").err, teller.ErrBusy)
	unblock()
	s.hears(envelope.Won, admitted)
	r.expect(envelope.Won, "ed", "flo")
	s.judge()
}

func TestCloseFailsThoseWhoWaitAndLeavesTheQueue(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 5)
	r := s.replica("r1")
	s.block()
	ann := r.begin(s.ctx, "ann")
	s.awaitQueue("witness", "r1")
	r.Close()
	s.is(receive(s, "the answer", ann).err, teller.ErrBusy)
	s.is(r.ask(s.ctx, "bo").err, teller.ErrBusy)
	s.awaitQueue("witness")
}

func TestAnOverdueEnvelopeIsRefundedOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 5)
	r1, r2 := s.replica("r1"), s.replica("r2")
	r1.expect(envelope.Won, "ann", "bo")

	// Older terms stand for a replica whose clock is two days ahead.
	overdue := *s.terms
	overdue.CreatedAt = overdue.CreatedAt.Add(-48 * time.Hour)
	cy, release := r1.stopped(s.ctx, teller.BeforeCommit, "cy")
	for _, r := range []*replica{r2, s.replica("r3")} {
		statement, err := r.Read(s.ctx, &overdue)
		s.ok(err)
		fund := statement.Fund
		if fund.State() != envelope.Expired || fund.Claimed != 2 ||
			fund.PaidCents+fund.RefundedCents != s.terms.TotalCents {
			t.Fatalf("the fund is %+v", fund)
		}
	}
	release()
	s.hears(envelope.TooLate, cy) // though by its own clock there is a day to go
	r2.expect(envelope.TooLate, "di")
	r2.expect(envelope.Repeat, "ann")
	s.judge()
}
