package locks

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// redisGetSet takes over a stale lock with a swap, so that only one waiter gets
// the stale deadline back.
type redisGetSet struct{ *Kit }

func newRedisGetSet(k *Kit) Lock { return redisGetSet{k} }

func (l redisGetSet) Acquire(ctx context.Context) error {
	for {
		won, err := l.Redis.Do(ctx, "SETNX", l.Key, time.Now().Add(Lease).UnixMilli()).Bool()
		if won || err != nil {
			return err
		}
		deadline, err := l.Redis.Do(ctx, "GET", l.Key).Int64()
		if err == nil && deadline < time.Now().UnixMilli() {
			old, err := l.Redis.Do(ctx, "GETSET", l.Key, time.Now().Add(Lease).UnixMilli()).Int64()
			if old == deadline || errors.Is(err, redis.Nil) {
				return nil
			}
		}
		if err := l.Wait(ctx); err != nil {
			return err
		}
	}
}

func (l redisGetSet) Release(ctx context.Context) error {
	return l.Redis.Do(ctx, "DEL", l.Key).Err()
}
