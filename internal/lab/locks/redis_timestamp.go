package locks

import (
	"context"
	"time"
)

// redisTimestamp sets the lock and its deadline in one call. Waiters enforce the deadline.
type redisTimestamp struct{ *Kit }

func newRedisTimestamp(k *Kit) Lock { return redisTimestamp{k} }

func (l redisTimestamp) Acquire(ctx context.Context) error {
	for {
		won, err := l.Redis.Do(ctx, "SETNX", l.Key, time.Now().Add(Lease).UnixMilli()).Bool()
		if won || err != nil {
			return err
		}
		deadline, err := l.Redis.Do(ctx, "GET", l.Key).Int64()
		if err == nil && deadline < time.Now().UnixMilli() {
			err = l.Redis.Do(ctx, "DEL", l.Key).Err() // the holder must be dead
		} else {
			err = l.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (l redisTimestamp) Release(ctx context.Context) error {
	return l.Redis.Do(ctx, "DEL", l.Key).Err()
}
