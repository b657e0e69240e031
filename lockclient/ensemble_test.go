package lockclient_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
)

func TestOnAnEnsemble(t *testing.T) {
	t.Parallel()
	// Members that are slow to notice a partition, as they are by default (10 s).
	z := testbed.ZooKeeper(t, cluster.ZooKeeperOptions{
		Kind: cluster.Apache, Members: 3, ExtraConfig: []string{"syncLimit=24"},
	})
	for _, step := range []struct {
		name string
		play func(scene, *cluster.ZooKeeper)
	}{
		{"sums are intact when the leader restarts under load", leaderRestartsUnderLoad},
		{"a holder on a cut-off follower hears of its loss first", followerIsCutOff},
		{"no barrier passes on a deposed leader", leaderIsCutOff},
		{"a lost hold's node is removed after a long outage", longOutage},
	} {
		t.Run(step.name, func(t *testing.T) {
			if err := z.Start(t.Context()); err != nil {
				t.Fatal(err)
			}
			step.play(newScene(t, z.Addr()), z)
		})
	}
}

// via is the same scene, reached through one member only.
func (s scene) via(member *cluster.Member) scene {
	_, prefix, _ := strings.Cut(s.address, "/")
	s.address = member.Addr() + "/" + prefix
	return s
}

func (s scene) roles(z *cluster.ZooKeeper) (leader, follower *cluster.Member) {
	leader, err := z.Leader(s.ctx)
	s.ok(err)
	return leader, z.Members()[(slices.Index(z.Members(), leader)+1)%3]
}

// addOne counts with an unversioned write, so that only the lock keeps the count right.
// Each addition also leaves a node, named for the number that it read.
func addOne(ctx context.Context, c *lockclient.Client) error {
	hold, err := c.Lock(ctx, path, plain)
	if err != nil {
		return err
	}
	data, _, err := c.Get(ctx, "/count")
	if err != nil {
		return errors.Join(err, hold.Unlock(ctx))
	}
	count, _ := strconv.Atoi(string(data))
	return hold.Commit(ctx,
		lockclient.Set("/count", []byte(strconv.Itoa(count+1)), lockclient.AnyVersion),
		lockclient.Create("/count/"+strconv.Itoa(count), nil))
}

func leaderRestartsUnderLoad(s scene, z *cluster.ZooKeeper) {
	s.ok(s.witness.Write(s.ctx, lockclient.Create("/count", nil)))
	var added, unknown atomic.Int32
	var done atomic.Bool
	defer done.Store(true)
	var workers errgroup.Group
	for range 6 {
		c := s.client("worker")
		workers.Go(func() error {
			for !done.Load() {
				switch err := addOne(s.ctx, c); {
				case err == nil:
					added.Add(1)
				case errors.Is(err, lockclient.ErrUnknown):
					unknown.Add(1)
				case !errors.Is(err, lockclient.ErrLost):
					return err
				}
			}
			return nil
		})
	}
	awaitProgress := func() {
		goal := added.Load() + 30
		testbed.Eventually(s, "work goes on", func() bool { return added.Load() >= goal })
	}
	for range 2 {
		awaitProgress()
		leader, _ := s.roles(z)
		leader.Kill()
		s.ok(z.Start(s.ctx))
	}
	awaitProgress()
	done.Store(true)
	s.ok(workers.Wait())

	s.equal(s.owners(), "")
	data, stat, err := s.witness.Get(s.ctx, "/count")
	s.ok(err)
	s.equal(string(data), strconv.Itoa(int(stat.NumChildren)))
	if stat.NumChildren < added.Load() || stat.NumChildren > added.Load()+unknown.Load() {
		s.Errorf("the count is %s after %d additions and %d unknown", data, added.Load(), unknown.Load())
	}
}

// The follower answers pings for longer than the session lasts.
func followerIsCutOff(s scene, z *cluster.ZooKeeper) {
	leader, follower := s.roles(z)
	lost := s.lock(s.via(follower).dial(lockclient.Options{SessionTimeout: shortSession})).Lost()
	waiter := s.enqueue(s.ctx, s.via(leader).client("waiter"), plain)
	follower.Cut()
	defer follower.Heal()
	s.granted(waiter)
	s.equal(isClosed(lost), true)
}

func leaderIsCutOff(s scene, z *cluster.ZooKeeper) {
	leader, follower := s.roles(z)
	stale, fresh := s.via(leader).client("stale"), s.via(follower).client("fresh")
	raw := dialZK(s, leader.Addr())
	_, err := raw.Sync("/")
	s.ok(err)
	leader.Cut()
	defer leader.Heal()
	_, err = raw.Sync("/") // passes without a quorum, so it is no barrier
	s.ok(err)
	locked := make(chan bool, 1)
	ctx, cancel := context.WithTimeout(s.ctx, time.Second)
	defer cancel()
	s.is(stale.Barrier(ctx), context.DeadlineExceeded)

	s.lock(fresh)
	go func() {
		is, _ := stale.IsLocked(s.ctx, path)
		locked <- is
	}()
	leader.Heal()
	s.equal(<-locked, true)
}

// A restart gives every session its whole timeout again, so ours and its node survive.
func longOutage(s scene, z *cluster.ZooKeeper) {
	c, link := s.fragile(2 * shortSession)
	hold, session := s.lock(c), c.SessionID()
	link.Cut()
	for _, member := range z.Members() {
		member.Kill()
	}
	s.await("the loss signal", hold.Lost())
	s.ok(z.Start(s.ctx))
	link.Restore()
	s.awaitOwners("")
	s.ok(c.Barrier(s.ctx))
	s.equal(c.SessionID(), session)
}
