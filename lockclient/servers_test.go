package lockclient_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hongbao/internal/cluster"
	"hongbao/internal/lab/replica/probe"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
	"hongbao/lockclient/locktest"
)

func standIn(t *testing.T, options locktest.Options) (scene, *locktest.Server) {
	t.Parallel()
	options.MaxSessionTimeout = longSession
	server, err := locktest.Start(options)
	testbed.Need(t, err)
	t.Cleanup(server.Close)
	return newScene(t, server.Addr()), server
}

func TestARejoinedTicketThatWasEvictedGetsNoHold(t *testing.T) {
	onBoth(t, func(s scene) {
		impatient := lockclient.LockOptions{Patience: 100 * time.Millisecond}
		ticket, err := s.lock(s.client("a")).CommitAndRejoin(s.ctx, impatient,
			lockclient.Set(path, nil, lockclient.AnyVersion))
		s.ok(err)
		_, err = s.client("b").Lock(s.ctx, path, impatient)
		s.ok(err)
		_, err = ticket.Wait(s.ctx)
		s.is(err, lockclient.ErrLost)
	})
}

func TestAReconnectionThatBringsANewSessionEndsTheOldOne(t *testing.T) {
	s, server := standIn(t, locktest.Options{LikeKeeper: true})
	var expired atomic.Bool
	c := s.dial(lockclient.Options{OnState: func(state lockclient.State) {
		expired.CompareAndSwap(false, state == lockclient.Expired)
	}})
	hold := s.lock(c)
	server.Restart()
	s.await("the hold is lost", hold.Lost())
	s.awaitOwners("")
	s.equal(expired.Load(), true)
}

func TestTokensRiseWhereADeleteDoesNotMovePzxid(t *testing.T) {
	s, _ := standIn(t, locktest.Options{LikeKeeper: true})
	hold := s.lock(s.client("first"))
	var waiters []<-chan attempt
	for range 3 {
		waiters = append(waiters, s.enqueue(s.ctx, s.client("next"), plain))
	}
	for _, waiter := range waiters {
		s.ok(hold.Unlock(s.ctx))
		next := s.granted(waiter)
		if next.Token() <= hold.Token() {
			t.Errorf("token %d follows %d", next.Token(), hold.Token())
		}
		hold = next
	}
	_, stat, err := s.witness.Children(s.ctx, path)
	s.ok(err)
	s.equal(stat.EphemeralOwner, int64(0)) // where the zxid travels
}

func TestAnyErrorCodeEndsTheCallWithItsName(t *testing.T) {
	s, server := standIn(t, locktest.Options{})
	for code, says := range map[int32]string{-125: "QuotaExceeded", -120: "local session", -102: "not authenticated",
		-999: "code -999"} {
		hold := s.lock(s.witness)
		server.RefuseGrowth(code)
		commitErr := hold.Commit(s.ctx, lockclient.Create("/data", nil))
		_, lockErr := s.witness.Lock(s.ctx, path, plain)
		for _, err := range []error{commitErr, lockErr, s.witness.EnsurePath(s.ctx, "/data")} {
			s.is(err, lockclient.ErrRefused)
			wantError(t, err, says)
		}
		server.RefuseGrowth(0)
	}
	s.equal(s.hasData(), false)
}

func TestApacheZooKeepersOwnRefusalsAreNamed(t *testing.T) {
	t.Parallel()
	for says, config := range map[string][]string{
		"QuotaExceeded":        {"enforceQuota=true"},
		"enforce.auth.enabled": {"enforce.auth.enabled=true", "enforce.auth.schemes=digest"},
	} {
		z := testbed.ZooKeeper(t, cluster.ZooKeeperOptions{Kind: cluster.Apache, ExtraConfig: config})
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		s := scene{T: t, ctx: ctx, address: z.Addr()}
		c := s.client("a")
		if strings.HasPrefix(says, "Quota") {
			s.ok(c.EnsurePath(ctx, path))
			testbed.SetHardQuota(t, z, "/locks", 1)
		}
		for range 10 {
			_, err := c.TryLock(ctx, path, plain)
			s.is(err, lockclient.ErrRefused)
			wantError(t, err, says)
		}
	}
}

func TestAServerThatDropsEveryRequestIsNotFlooded(t *testing.T) {
	s, _ := standIn(t, locktest.Options{})
	c, link := s.fragile(longSession)
	const breaks = 9
	for range breaks {
		link.Break(probe.Break{})
	}
	began := time.Now()
	_, _, err := c.Exists(s.ctx, "/")
	s.ok(err)
	if took := time.Since(began); took < 900*time.Millisecond { // 5, 10, 20 ms and so on, up to 200
		t.Errorf("%d reconnections took only %v", breaks, took)
	}
}

func TestAHistoryEndsWithItsConnectionEvenIfTheSessionSurvives(t *testing.T) {
	s, server := standIn(t, locktest.Options{})
	c, backup := s.witness, server.Backup()
	session := c.SessionID()
	history, err := c.History(s.ctx)
	s.ok(err)
	s.ok(c.EnsurePath(s.ctx, "/data"))
	changed, err := c.WatchChildren(s.ctx, "/")
	s.ok(err)

	server.Restore(backup, true)
	s.await("the watch fires", changed)
	if _, _, err := c.Get(history, "/"); !errors.Is(err, lockclient.ErrDisconnected) || s.hasData() ||
		c.SessionID() != session {
		t.Errorf("a read in the old history gave %v", err)
	}
}

func TestAnAddressWithAPasswordIsRefusedWithoutIt(t *testing.T) {
	for _, address := range []string{"me:s3cret@127.0.0.1", "me:s3cret@127.0.0.1:2181", "zk://me:s3cret@127.0.0.1",
		"me:s3cret/x@127.0.0.1"} {
		if err := lockclient.CheckAddress(address); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gave %v", address, err)
		}
	}
	testbed.Need(t, lockclient.CheckAddress("127.0.0.1/team@site"))
}
