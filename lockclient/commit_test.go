package lockclient_test

import (
	"errors"
	"math"
	"os/exec"
	"sync/atomic"
	"testing"

	"hongbao/internal/cluster"
	"hongbao/internal/lab/replica/probe"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
	"hongbao/lockclient/locktest"
)

var (
	makeData = lockclient.Create("/data", nil)
	setData  = lockclient.Set("/data", []byte("x"), lockclient.AnyVersion)
)

func TestACommitWritesAndUnlocksAsOneStep(t *testing.T) {
	onBoth(t, func(s scene) {
		hold := s.lock(s.witness)
		s.ok(hold.Commit(s.ctx, makeData))
		_, data, err := s.witness.Exists(s.ctx, "/data")
		s.ok(err)
		_, queue, err := s.witness.Exists(s.ctx, path)
		s.ok(err)
		s.equal(queue.NumChildren, int32(0))
		s.equal(queue.Pzxid, data.Czxid)
		s.is(hold.Commit(s.ctx, setData), lockclient.ErrLost)
	})
}

func TestARefusedCommitNamesTheCulpritAndFreesTheLock(t *testing.T) {
	onBoth(t, func(s scene) {
		_, err := s.lock(s.witness).CommitAndRejoin(s.ctx, plain, makeData, lockclient.Check("/data", 7), setData)
		refusal, _ := errors.AsType[*lockclient.OpError](err)
		s.is(err, lockclient.ErrBadVersion)
		s.equal(*refusal, lockclient.OpError{Index: 1, Path: "/data", Err: lockclient.ErrBadVersion})
		s.equal(s.hasData(), false)
		s.equal(s.owners(), "")
	})
}

func TestTheServerRefusesACommitWithoutItsNode(t *testing.T) {
	onBoth(t, func(s scene) {
		hold := s.lock(s.client("unaware"))
		s.deleteNode(hold.Node())
		s.is(hold.Commit(s.ctx, makeData), lockclient.ErrLost)
		s.equal(s.hasData(), false)
	})
}

func TestRejoiningGoesToTheBackOrCostsNoCall(t *testing.T) {
	onBoth(t, func(s scene) {
		c, link := s.fragile(longSession)
		hold := s.lock(c)
		var calls atomic.Int64
		link.Break(probe.Break{Match: func(probe.Request) bool { calls.Add(1); return false }})
		ticket, err := hold.CommitAndRejoin(s.ctx, plain, makeData, setData)
		s.ok(err)
		s.equal(ticket.First(), true)
		again, err := ticket.Wait(s.ctx)
		s.ok(err)
		s.equal(calls.Load(), int64(1))
		s.equal(again.Token() > hold.Token(), true)

		other := s.enqueue(s.ctx, s.client("other"), plain)
		ticket, err = again.CommitAndRejoin(s.ctx, plain, setData)
		s.ok(err)
		s.equal(ticket.First(), false)
		s.equal(s.granted(other).Token() > again.Token(), true)
		s.equal(s.owners(), "other fragile")
		ticket.Leave()
		s.awaitOwners("other")
	})
}

func TestACommitOverTheLimitIsRefusedBeforeItIsSent(t *testing.T) {
	onBoth(t, func(s scene) {
		c, link := s.fragile(longSession)
		hold := s.lock(c)
		sent, cancel := link.Break(probe.Break{Match: op(probe.OpMulti)})
		half := make([]byte, 1<<19)
		s.is(hold.Commit(s.ctx, lockclient.Create("/a", half), lockclient.Create("/b", half)), lockclient.ErrTooLarge)
		s.equal(isClosed(sent), false)
		cancel()

		// The largest write that we let through is one that the server takes.
		err := lockclient.ErrTooLarge
		for size := lockclient.MaxWriteBytes; errors.Is(err, lockclient.ErrTooLarge); size-- {
			err = hold.Commit(s.ctx, lockclient.Create("/a", make([]byte, size)))
		}
		s.ok(err)
	})
}

func TestSequenceNumbersNearTheLimitAreRefused(t *testing.T) {
	t.Parallel()
	server, err := locktest.Start(locktest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	s := newScene(t, server.Addr())
	s.address = server.Addr()
	s.witness = s.client("witness")
	hold := s.lock(s.witness)
	for _, next := range []int32{math.MaxInt32 - 10, math.MaxInt32, math.MinInt32, -1} {
		server.SetSequence(path, next)
		_, err := s.witness.Lock(s.ctx, path, plain)
		s.is(err, lockclient.ErrSequenceSpent)
	}
	server.SetSequence(path, math.MaxInt32)
	ticket, err := hold.CommitAndRejoin(s.ctx, plain, makeData)
	s.ok(err)
	s.equal(ticket == nil && s.hasData(), true)
	s.awaitOwners("")
}

func TestSequenceNumbersAtTheLimitOfApacheZooKeeperAreRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if output, err := exec.Command("java", append(javaArgs(t, "SpentLock.java"), dir)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	z := testbed.ZooKeeper(t, cluster.ZooKeeperOptions{Kind: cluster.Apache, DataDir: dir})
	s := scene{T: t, ctx: t.Context(), address: z.Addr()}
	c := s.client("a")
	for range 5 { // up to the limit and past it
		_, err := c.Lock(s.ctx, "/spent", plain)
		s.is(err, lockclient.ErrSequenceSpent)
	}
	testbed.Eventually(t, "the path can be deleted, as the error advises", func() bool {
		return c.Write(s.ctx, lockclient.Delete("/spent", lockclient.AnyVersion)) == nil
	})
	_, err := c.Lock(s.ctx, "/spent", plain)
	s.ok(err)
}
