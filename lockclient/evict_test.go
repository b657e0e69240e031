package lockclient_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"hongbao/lockclient"
)

const patience = 300 * time.Millisecond

var impatient = lockclient.LockOptions{Patience: patience}

func TestAHungHolderIsEvictedAfterItsOwnPatienceAndFenced(t *testing.T) {
	onBoth(t, func(s scene) {
		hung, err := s.client("hung").Lock(s.ctx, path, lockclient.LockOptions{Patience: 3 * patience})
		s.ok(err)
		var evicted atomic.Value
		start := time.Now()
		_, err = s.witness.Lock(s.ctx, path,
			lockclient.LockOptions{Patience: patience, Observe: func(event lockclient.Event) {
				if event.Kind == lockclient.Evicted {
					evicted.Store(event.Other)
				}
			}})
		s.ok(err)
		s.equal(time.Since(start) >= 3*patience, true)
		s.equal(evicted.Load(), hung.Node())
		s.is(hung.Commit(s.ctx, makeData), lockclient.ErrLost)
		s.equal(s.hasData(), false)
	})
}

func TestDeadWaitersAreEvictedEachInItsTurn(t *testing.T) {
	onBoth(t, func(s scene) {
		hold := s.lock(s.client("holder"))
		dead, link := s.fragile(longSession)
		for range 2 {
			s.enqueue(s.ctx, dead, impatient)
		}
		link.Cut()
		last := s.enqueue(s.ctx, s.witness, impatient)
		start := time.Now()
		s.ok(hold.Unlock(s.ctx))
		s.granted(last)
		s.equal(time.Since(start) >= 2*patience, true)
		s.equal(s.owners(), "witness")
	})
}

func TestEvictionNeedsPatienceOnBothSides(t *testing.T) {
	onBoth(t, func(s scene) {
		for _, sides := range [][2]lockclient.LockOptions{{plain, impatient}, {impatient, plain}} {
			hold, err := s.witness.Lock(s.ctx, path, sides[0])
			s.ok(err)
			ctx, cancel := context.WithTimeout(s.ctx, 3*patience)
			_, err = s.witness.Lock(ctx, path, sides[1])
			cancel()
			s.is(err, context.DeadlineExceeded)
			s.ok(hold.Commit(s.ctx))
		}
	})
}
