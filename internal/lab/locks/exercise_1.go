package locks

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"hongbao/lockclient"
)

// exercise1 looks whether the lock is free, and takes it if so. Mend it until this passes:
//
//	go run ./cmd/hongbao lesson --matrix --strategy exercise-1
type exercise1 struct{ *Kit }

func newExercise1(k *Kit) Lock { return exercise1{k} }

func (l exercise1) Acquire(ctx context.Context) error {
	for {
		err := l.Redis.Do(ctx, "GET", l.Key).Err()
		if errors.Is(err, redis.Nil) {
			return l.Redis.Do(ctx, "SET", l.Key, l.Owner, "PX", Lease.Milliseconds()).Err()
		}
		if err := l.Wait(ctx); err != nil {
			return err
		}
	}
}

func (l exercise1) Release(ctx context.Context) error {
	return l.Redis.Do(ctx, "EVAL", deleteIfMine, 1, l.Key, l.Owner).Err()
}

func (l exercise1) Guards(fund Reading) []lockclient.Op {
	return []lockclient.Op{lockclient.Check(fund.Path, fund.Version)}
}
