package lockclient_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"hongbao/internal/lab/replica/probe"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
)

// holdUpJoin keeps a request that joins a queue on the wire until release is called.
func holdUpJoin(link *probe.Link, meanwhile func()) (release func()) {
	released := make(chan struct{})
	link.Break(probe.Break{Match: func(r probe.Request) bool {
		if joins(r) {
			meanwhile()
			<-released
		}
		return false
	}})
	return func() { close(released) }
}

func TestABrokenJoinLeavesExactlyOneNode(t *testing.T) {
	onBoth(t, func(s scene) {
		c, link := s.fragile(longSession)
		for _, loseReply := range []bool{false, true} {
			hold := s.lock(s.witness)
			struck, _ := link.Break(probe.Break{Match: joins, LoseReply: loseReply})
			waiter := s.enqueue(s.ctx, c, plain)
			s.await("the break", struck)
			s.equal(s.owners(), "witness fragile")
			s.ok(hold.Unlock(s.ctx))
			s.ok(s.granted(waiter).Unlock(s.ctx))
			s.equal(s.owners(), "")
		}
	})
}

func TestAWaitSurvivesABreakAtEachStep(t *testing.T) {
	onBoth(t, func(s scene) {
		c, link := s.fragile(longSession)
		for step := range 4 { // join, list, watch, list again
			for _, loseReply := range []bool{false, true} {
				hold := s.lock(s.witness)
				struck, _ := link.Break(probe.Break{Skip: step, LoseReply: loseReply})
				waiter := s.enqueue(s.ctx, c, plain)
				s.ok(hold.Unlock(s.ctx))
				next := s.granted(waiter)
				s.equal(s.owners(), "fragile")
				s.ok(next.Unlock(s.ctx))
				s.await("the break", struck)
			}
		}
	})
}

func TestAContextThatEndsDuringTheJoinLeavesNoNode(t *testing.T) {
	onBoth(t, func(s scene) {
		s.ok(s.witness.EnsurePath(s.ctx, path))
		c, link := s.fragile(longSession)

		ctx, cancel := context.WithCancel(s.ctx)
		link.Break(probe.Break{Match: joins, LoseReply: true, Then: func() { link.Cut(); cancel() }})
		_, err := c.Lock(ctx, path, plain)
		s.is(err, context.Canceled)
		s.equal(s.owners(), "fragile")
		link.Restore()
		s.awaitOwners("")

		// This time the create is held up, and reaches the server after Lock has returned.
		ctx, cancel = context.WithCancel(s.ctx)
		release := holdUpJoin(link, cancel)
		_, err = c.Lock(ctx, path, plain)
		release()
		s.is(err, context.Canceled)
		testbed.Eventually(s, "both nodes have come and gone", func() bool {
			_, stat, err := s.witness.Exists(s.ctx, path)
			return err == nil && stat.Cversion == 4
		})
	})
}

func TestAContextThatEndsWhileDisconnectedLeavesNoNode(t *testing.T) {
	onBoth(t, func(s scene) {
		s.lock(s.witness)
		c, link := s.fragile(longSession)
		ctx, cancel := context.WithCancel(s.ctx)
		waiter := s.enqueue(ctx, c, plain)
		link.Cut()
		cancel()
		s.is((<-waiter).err, context.Canceled)

		ctx, cancel = context.WithTimeout(s.ctx, 10*time.Millisecond)
		defer cancel()
		_, err := c.Lock(ctx, path, plain)
		s.is(err, context.DeadlineExceeded)
		link.Restore()
		s.awaitOwners("witness")
	})
}

func TestABrokenUnlockStillFreesTheLock(t *testing.T) {
	onBoth(t, func(s scene) {
		c, link := s.fragile(longSession)
		unlocks := func(r probe.Request) bool { return r.Op == probe.OpDelete && r.Mentions("-lock-") }
		for _, loseReply := range []bool{false, true} {
			hold := s.lock(c)
			struck, _ := link.Break(probe.Break{Match: unlocks, LoseReply: loseReply})
			s.ok(hold.Unlock(s.ctx))
			s.await("the break", struck)
			s.equal(s.owners(), "")
		}

		hold := s.lock(c)
		ctx, cancel := context.WithCancel(s.ctx)
		link.Break(probe.Break{Match: unlocks, Then: func() { link.Cut(); cancel() }})
		s.is(hold.Unlock(ctx), context.Canceled)
		link.Restore()
		s.ok(s.lock(c).Unlock(s.ctx))
	})
}

func TestABrokenCommitIsSettledBeforeItReturns(t *testing.T) {
	onBoth(t, func(s scene) {
		c, link := s.fragile(longSession)
		for _, loseReply := range []bool{false, true} {
			hold := s.lock(c)
			link.Break(probe.Break{Match: op(probe.OpMulti), LoseReply: loseReply})
			ticket, err := hold.CommitAndRejoin(s.ctx, plain, makeData)
			s.is(err, lockclient.ErrUnknown)
			s.equal(ticket == nil, true)
			s.equal(s.owners(), "")
			s.equal(s.hasData(), loseReply)
		}
	})
}

func TestACommitAbandonedInFlightLeavesNoNode(t *testing.T) {
	onBoth(t, func(s scene) {
		c, link := s.fragile(longSession)
		hold := s.lock(c)
		ctx, cancel := context.WithCancel(s.ctx)
		release := holdUpJoin(link, cancel)
		_, err := hold.CommitAndRejoin(ctx, plain, makeData)
		release()
		s.is(err, lockclient.ErrUnknown)
		s.awaitOwners("")
		s.equal(s.hasData(), true)
	})
}

func TestAHoldOutlastsItsSessionTimeoutAndABriefBreak(t *testing.T) {
	onBoth(t, func(s scene) {
		c, link := s.fragile(shortSession + time.Second)
		hold := s.lock(c)
		link.Cut()()
		select {
		case <-hold.Lost():
			s.Fatal("the hold was lost")
		case <-time.After(c.SessionTimeout()):
		}
		s.ok(hold.Commit(s.ctx, makeData))
	})
}

func TestACutOffHolderHearsOfItsLossBeforeAnotherHolds(t *testing.T) {
	onBoth(t, func(s scene) {
		c, link := s.fragile(shortSession)
		lost := s.lock(c).Lost()
		waiter := s.enqueue(s.ctx, s.witness, plain)
		link.Silence()
		s.granted(waiter)
		s.equal(isClosed(lost), true)
		s.equal(c.Held(path) == nil, true)
		s.await("the outage signal", c.Outage())
		link.Restore()
		s.ok(c.Barrier(s.ctx))
		s.equal(isClosed(c.Outage()), false)
	})
}

// The commit has left the client's hands, so only the server can stop it.
func TestACommitFrozenPastItsSessionChangesNothing(t *testing.T) {
	onBoth(t, func(s scene) {
		c, link := s.fragile(shortSession)
		hold, session := s.lock(c), c.SessionID()
		waiter := s.enqueue(s.ctx, s.witness, plain)
		link.Freeze()
		result := make(chan error, 1)
		go func() { result <- hold.Commit(s.ctx, makeData) }()
		s.granted(waiter)
		link.Restore()
		if err := <-result; !errors.Is(err, lockclient.ErrLost) {
			s.is(err, lockclient.ErrUnknown)
		}
		s.ok(c.Barrier(s.ctx))
		s.equal(c.SessionID() != session, true)
		s.is(hold.Commit(s.ctx, makeData), lockclient.ErrLost)
		s.equal(s.hasData(), false)
	})
}

func TestAWaiterWhoseSessionEndsQueuesAgain(t *testing.T) {
	onBoth(t, func(s scene) {
		hold := s.lock(s.witness)
		c, link := s.fragile(shortSession)
		waiter := s.enqueue(s.ctx, c, plain)
		link.Cut()
		s.awaitOwners("witness")
		link.Restore()
		s.awaitOwners("witness fragile")

		node := s.queue()[1].Node
		c.EndSession()
		s.ok(hold.Unlock(s.ctx))
		s.equal(s.granted(waiter).Node() != node, true)
		s.equal(s.owners(), "fragile")
	})
}

func TestAWatchFiresForAChangeMadeWhileDisconnected(t *testing.T) {
	onBoth(t, func(s scene) {
		s.ok(s.witness.Write(s.ctx, makeData))
		c, link := s.fragile(longSession)
		for range 5 {
			changed, err := c.Watch(s.ctx, "/data")
			s.ok(err)
			link.Cut()
			s.ok(s.witness.Write(s.ctx, setData))
			link.Restore()
			_, _, err = c.Get(s.ctx, "/") // races with the watch's renewal
			s.ok(err)
			s.await("the watch", changed)
		}
		_, err := c.Watch(s.ctx, "/missing")
		s.is(err, lockclient.ErrNoNode)
	})
}
