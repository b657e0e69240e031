package lockclient_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"hongbao/internal/cluster"
	"hongbao/lockclient"
)

// A contender takes and frees the lock until the round ends, and counts its turns.
type contender func(round context.Context, turns *atomic.Int64) error

func dialZK(t testing.TB, address string) *zk.Conn {
	conn, _, err := zk.Connect([]string{address}, longSession, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func zkContender(conn *zk.Conn) contender {
	lock := zk.NewLock(conn, path, zk.WorldACL(zk.PermAll))
	return func(round context.Context, turns *atomic.Int64) (err error) {
		for ; err == nil && round.Err() == nil; turns.Add(1) {
			if err = lock.Lock(); err == nil {
				err = lock.Unlock()
			}
		}
		return err
	}
}

func lockContender(ctx context.Context, c *lockclient.Client) contender {
	return func(round context.Context, turns *atomic.Int64) (err error) {
		for ; err == nil && round.Err() == nil; turns.Add(1) {
			var hold *lockclient.Hold
			if hold, err = c.Lock(ctx, path, plain); err == nil {
				err = hold.Unlock(ctx)
			}
		}
		return err
	}
}

func rejoinContender(ctx context.Context, c *lockclient.Client) contender {
	return func(round context.Context, turns *atomic.Int64) error {
		hold, err := c.Lock(ctx, path, plain)
		for err == nil {
			if turns.Add(1); round.Err() != nil {
				return hold.Unlock(ctx)
			}
			var ticket *lockclient.Ticket
			if ticket, err = hold.CommitAndRejoin(ctx, plain); err == nil {
				hold, err = ticket.Wait(ctx)
			}
		}
		return err
	}
}

// BenchmarkHandOver has each contender, on a connection of its own, take turns as fast
// as it can. The three ways play short rounds one after another, so that the disk's
// and the JVM's moods fall on all alike. It reports medians over the rounds.
func BenchmarkHandOver(b *testing.B) {
	const warmUpRounds = 5
	address := sharedServer(b, cluster.Apache).Addr()
	for _, count := range []int{1, 50, 500} {
		b.Run(fmt.Sprint("contenders=", count), func(b *testing.B) {
			ways := map[string][]contender{}
			for range count {
				c, err := lockclient.Dial(b.Context(), address, lockclient.Options{})
				if err != nil {
					b.Fatal(err)
				}
				b.Cleanup(c.Close)
				ways["zk.Lock"] = append(ways["zk.Lock"], zkContender(dialZK(b, address)))
				ways["Lock"] = append(ways["Lock"], lockContender(b.Context(), c))
				ways["CommitAndRejoin"] = append(ways["CommitAndRejoin"], rejoinContender(b.Context(), c))
			}
			rates := map[string][]float64{}
			playRound := func() {
				for name, contenders := range ways {
					rates[name] = append(rates[name], turnsPerSecond(b, contenders))
				}
			}
			for range warmUpRounds {
				playRound()
			}
			clear(rates)
			for b.Loop() {
				playRound()
			}
			b.ReportMetric(0, "ns/op")
			for name := range ways {
				b.ReportMetric(median(rates[name]), name+"/s")
			}
		})
	}
}

func turnsPerSecond(b *testing.B, contenders []contender) float64 {
	round, cancel := context.WithCancel(b.Context())
	defer cancel()
	var turns atomic.Int64
	var group errgroup.Group
	for _, play := range contenders {
		group.Go(func() error { return play(round, &turns) })
	}
	// Only the middle counts, when the queue is full: not the first joins, nor the last turns.
	for turns.Load() < int64(min(len(contenders), 20)) {
		time.Sleep(time.Millisecond)
	}
	before, start := turns.Load(), time.Now()
	time.Sleep(200 * time.Millisecond)
	rate := float64(turns.Load()-before) / time.Since(start).Seconds()
	cancel()
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
	return rate
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
