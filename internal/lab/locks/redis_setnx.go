package locks

import "context"

// redisSetNX holds the lock for as long as its key exists.
type redisSetNX struct{ *Kit }

func newRedisSetNX(k *Kit) Lock { return redisSetNX{k} }

func (l redisSetNX) Acquire(ctx context.Context) error {
	for {
		won, err := l.Redis.Do(ctx, "SETNX", l.Key, l.Owner).Bool()
		if won || err != nil {
			return err
		}
		if err := l.Wait(ctx); err != nil {
			return err
		}
	}
}

func (l redisSetNX) Release(ctx context.Context) error {
	return l.Redis.Do(ctx, "DEL", l.Key).Err()
}
