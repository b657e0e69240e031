package lockclient_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hongbao/internal/testbed"
	"hongbao/lockclient"
)

func TestContendersGetTheLockInOrderAndEachWakesOnce(t *testing.T) {
	onBoth(t, func(s scene) {
		hold := s.lock(s.client("first"))
		var wakings atomic.Int64
		count := lockclient.LockOptions{Observe: func(event lockclient.Event) {
			if event.Kind == lockclient.Woken {
				wakings.Add(1)
			}
		}}
		var waiters []<-chan attempt
		for i := range 4 {
			waiters = append(waiters, s.enqueue(s.ctx, s.client(fmt.Sprint(i)), count))
		}
		s.equal(s.owners(), "first 0 1 2 3")
		for i, waiter := range waiters {
			s.ok(hold.Unlock(s.ctx))
			next := s.granted(waiter)
			s.equal(next.Token() > hold.Token(), true)
			s.equal(wakings.Load(), int64(i+1))
			hold = next
		}
	})
}

func TestGoroutinesOfOneClientExcludeEachOther(t *testing.T) {
	onBoth(t, func(s scene) {
		var inside, lastToken atomic.Int64
		var group errgroup.Group
		for range 8 {
			group.Go(func() error {
				for range 20 {
					hold, err := s.witness.Lock(s.ctx, path, plain)
					if err != nil {
						return err
					}
					if inside.Add(1) != 1 || lastToken.Swap(hold.Token()) >= hold.Token() {
						s.Error("two holds overlap, or a token did not rise")
					}
					time.Sleep(200 * time.Microsecond) // room for an overlap
					inside.Add(-1)
					if err := hold.Unlock(s.ctx); err != nil {
						return err
					}
				}
				return nil
			})
		}
		s.ok(group.Wait())
	})
}

func TestTryLockIsNotReentrantAndLeavesNothing(t *testing.T) {
	onBoth(t, func(s scene) {
		c := s.client("a")
		hold, err := c.TryLock(s.ctx, path, plain)
		s.ok(err)
		for _, other := range []*lockclient.Client{c, s.witness} {
			_, err = other.TryLock(s.ctx, path, plain)
			s.is(err, lockclient.ErrLocked)
		}
		s.equal(s.owners(), "a")
		s.ok(hold.Unlock(s.ctx))
	})
}

func TestACallerCanTellFreeFromMineFromTheirs(t *testing.T) {
	onBoth(t, func(s scene) {
		mine, twin := s.dial(lockclient.Options{}), s.dial(lockclient.Options{})
		check := func(c *lockclient.Client, want *lockclient.Contender) {
			s.Helper()
			locked, err := c.IsLocked(s.ctx, path)
			s.ok(err)
			s.equal(locked, want != nil)
			holder, err := c.Holder(s.ctx, path)
			s.ok(err)
			s.equal(fmt.Sprint(holder), fmt.Sprint(want))
		}
		check(mine, nil)

		hold := s.lock(mine)
		host, _ := os.Hostname()
		owner := fmt.Sprintf("%s:%d", host, os.Getpid())
		check(mine, &lockclient.Contender{Node: hold.Node(), Owner: owner, Mine: true})
		check(twin, &lockclient.Contender{Node: hold.Node(), Owner: owner})
		s.equal(mine.Held(path), hold)
		s.equal(twin.Held(path) == nil, true)

		s.ok(mine.Held(path).Unlock(s.ctx))
		check(mine, nil)
		s.equal(mine.Held(path) == nil, true)
	})
}

func TestARestartedOwnerClearsOnlyItsFormerSelf(t *testing.T) {
	onBoth(t, func(s scene) {
		former := s.lock(s.client("r1"))
		other := s.enqueue(s.ctx, s.client("r2"), plain)
		restarted := s.client("r1")
		s.enqueue(s.ctx, restarted, plain)

		cleared, err := restarted.ClearFormerSelf(s.ctx, path)
		s.ok(err)
		s.equal(cleared, 1)
		s.granted(other)
		s.equal(s.owners(), "r2 r1")
		s.is(former.Commit(s.ctx), lockclient.ErrLost)

		_, err = s.dial(lockclient.Options{}).ClearFormerSelf(s.ctx, path)
		wantError(s.T, err, "Options.Owner")
	})
}

func TestASecondUnlockLeavesTheNextHoldAlone(t *testing.T) {
	onBoth(t, func(s scene) {
		old := s.lock(s.witness)
		s.ok(old.Unlock(s.ctx))
		next := s.lock(s.witness)
		s.is(old.Unlock(s.ctx), lockclient.ErrLost)
		s.equal(s.witness.Held(path), next)
		s.equal(isClosed(next.Lost()), false)
		s.ok(next.Unlock(s.ctx))
	})
}

func TestAWaiterWhoseNodeWasDeletedNeverHoldsWithoutOne(t *testing.T) {
	onBoth(t, func(s scene) {
		hold := s.lock(s.witness)
		ticket, err := s.client("ticket").Join(s.ctx, path, plain)
		s.ok(err)
		waiter := s.enqueue(s.ctx, s.client("waiter"), plain)
		deleted := s.queue()[2].Node
		s.deleteNode(deleted)
		s.deleteNode(ticket.Node())
		s.ok(hold.Unlock(s.ctx))

		_, err = ticket.Wait(s.ctx)
		s.is(err, lockclient.ErrLost)
		node := s.granted(waiter).Node()
		s.equal(node != deleted && node == s.queue()[0].Node, true)
	})
}

func TestAHolderHearsThatItsNodeWasDeleted(t *testing.T) {
	onBoth(t, func(s scene) {
		hold := s.lock(s.client("a"))
		lost := hold.Lost()
		s.deleteNode(hold.Node())
		s.await("the loss signal", lost)
		s.is(hold.Unlock(s.ctx), lockclient.ErrLost)

		deaf := s.lock(s.client("b"))
		s.deleteNode(deaf.Node())
		s.is(deaf.Unlock(s.ctx), lockclient.ErrLost)
	})
}

func TestAHundredWaitersGiveUpAndTheOneBehindThemWaitsOn(t *testing.T) {
	onBoth(t, func(s scene) {
		hold, crowd := s.lock(s.client("holder")), s.client("crowd")
		impatient, giveUp := context.WithCancelCause(s.ctx)
		var waiters []<-chan attempt
		for range 100 {
			waiters = append(waiters, s.enqueue(impatient, crowd, plain))
		}
		var watched atomic.Value
		last := s.enqueue(s.ctx, s.client("last"), lockclient.LockOptions{Observe: func(e lockclient.Event) {
			watched.Store(e.Other)
		}})

		giveUp(context.DeadlineExceeded)
		for _, waiter := range waiters {
			s.is((<-waiter).err, context.DeadlineExceeded)
		}
		s.awaitOwners("holder last")
		testbed.Eventually(s, "the last one watches the holder", func() bool { return watched.Load() == hold.Node() })
		s.equal(len(last), 0)
		s.ok(hold.Unlock(s.ctx))
		s.granted(last)
	})
}

// It counts the whole process, so it runs alone.
func TestTenThousandCancelledTriesLeaveNothing(t *testing.T) {
	for kind := range servers {
		t.Run(kind, func(t *testing.T) {
			s := newScene(t, sharedServer(t, kind).Addr())
			s.lock(s.witness)
			c := s.client("impatient")
			goroutinesBefore, heapBefore := runtime.NumGoroutine(), liveHeap()
			var group errgroup.Group
			group.SetLimit(16)
			most := 0
			for i := range 10_000 {
				group.Go(func() error {
					// Half give up somewhere on the way in, and half once they watch a node.
					ctx, cancel := context.WithTimeout(s.ctx,
						[]time.Duration{time.Duration(i%500) * time.Microsecond, time.Minute}[i%2])
					defer cancel()
					if _, err := c.Lock(ctx, path,
						lockclient.LockOptions{Observe: func(lockclient.Event) { cancel() }}); err == nil ||
						ctx.Err() == nil {
						return fmt.Errorf("try %d was not cancelled: %w", i, err)
					}
					return nil
				})
				most = max(most, runtime.NumGoroutine()-goroutinesBefore)
			}
			s.ok(group.Wait())
			s.awaitOwners("witness")
			testbed.Eventually(t, "the goroutines end", func() bool {
				return runtime.NumGoroutine() <= goroutinesBefore+2
			})
			if grown := liveHeap() - heapBefore; most > 1000 || grown > 600<<10 {
				t.Errorf("up to %d more goroutines, and %d more bytes at the end", most, grown)
			}
		})
	}
}

func liveHeap() int {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestCloseFreesTheLockAndEndsEveryWait(t *testing.T) {
	onBoth(t, func(s scene) {
		c := s.client("closing")
		hold := s.lock(c)
		own, other := s.enqueue(s.ctx, c, plain), s.enqueue(s.ctx, s.witness, plain)
		c.Close()
		s.equal(isClosed(hold.Lost()), true)
		s.is((<-own).err, lockclient.ErrClosed)
		s.granted(other)
		_, err := c.Lock(s.ctx, path, plain)
		s.is(err, lockclient.ErrClosed)
	})
}

func TestTokensRiseEvenIfTheLocksNodeIsMadeAnew(t *testing.T) {
	onBoth(t, func(s scene) {
		first := s.lock(s.witness)
		s.ok(first.Commit(s.ctx, lockclient.Delete(path, lockclient.AnyVersion)))
		_, err := s.witness.Lock(s.ctx, path, lockclient.LockOptions{ExistingOnly: true})
		s.is(err, lockclient.ErrNoNode)

		second := s.lock(s.witness)
		s.equal(strings.HasSuffix(second.Node(), "-lock-0000000000"), true)
		s.equal(second.Token() > first.Token(), true)
	})
}

func TestBadPathsAreRefusedWithTheCure(t *testing.T) {
	onBoth(t, func(s scene) {
		for _, bad := range []string{"", "/", "locks", "/locks/", "/a/../b", "/a//b"} {
			_, err := s.witness.Lock(s.ctx, bad, plain)
			wantError(s.T, err, "such as /locks/report")
		}
		for _, bad := range []string{"/🧧", "/a\nb", "/\xff", "/a\x00"} {
			_, err := s.witness.Lock(s.ctx, bad, plain)
			wantError(s.T, err, "emoji and control characters")
		}
		_, err := s.witness.Lock(s.ctx, "/红包 lock", plain)
		s.ok(err)
		if err := s.witness.Write(s.ctx, lockclient.Create("outside", nil)); err == nil {
			s.Error("a node was made outside the prefix")
		}
	})
}
