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

// A turn locks and unlocks once.
type turn func() error

func dialZK(t testing.TB, address string) *zk.Conn {
	conn, _, err := zk.Connect([]string{address}, longSession, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func zkTurn(b *testing.B, address string) turn {
	lock := zk.NewLock(dialZK(b, address), "/bench/theirs", zk.WorldACL(zk.PermAll))
	return func() error {
		if err := lock.Lock(); err != nil {
			return err
		}
		return lock.Unlock()
	}
}

func lockclientTurn(b *testing.B, address string) turn {
	ctx := b.Context() // one that can be cancelled, as a real caller's can
	c, err := lockclient.Dial(ctx, address, lockclient.Options{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(c.Close)
	return func() error {
		hold, err := c.Lock(ctx, "/bench/ours", plain)
		if err != nil {
			return err
		}
		return hold.Unlock(ctx)
	}
}

// BenchmarkHandOver has each contender, on a connection of its own, lock and unlock
// as fast as it can. The two libraries take short rounds in turn, so that the disk's
// and the JVM's moods fall on both alike. It reports medians over the rounds.
func BenchmarkHandOver(b *testing.B) {
	address := sharedServer(b, cluster.Apache).Addr()
	for _, contenders := range []int{1, 50} {
		b.Run(fmt.Sprint("contenders=", contenders), func(b *testing.B) {
			var ours, theirs []turn
			for range contenders {
				ours, theirs = append(ours, lockclientTurn(b, address)), append(theirs, zkTurn(b, address))
			}
			for range 4 { // warms the JVM up
				turnsPerSecond(b, ours)
				turnsPerSecond(b, theirs)
			}
			var ourRates, theirRates, ratios []float64
			for b.Loop() {
				our, their := turnsPerSecond(b, ours), turnsPerSecond(b, theirs)
				ourRates, theirRates, ratios = append(ourRates, our), append(theirRates, their), append(ratios, our/their)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ourRates), "lockclient/s")
			b.ReportMetric(median(theirRates), "zk.Lock/s")
			b.ReportMetric(median(ratios), "ratio")
		})
	}
}

func turnsPerSecond(b *testing.B, contenders []turn) float64 {
	start := time.Now()
	round, cancel := context.WithTimeout(b.Context(), 200*time.Millisecond)
	defer cancel()
	var turns atomic.Int64
	var group errgroup.Group
	for _, turn := range contenders {
		group.Go(func() (err error) {
			for ; err == nil && round.Err() == nil; turns.Add(1) {
				err = turn()
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
	return float64(turns.Load()) / time.Since(start).Seconds()
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
