package locks

import "context"

// redisExpire gives the key a lease, so that a dead holder's lock goes away.
type redisExpire struct{ *Kit }

func newRedisExpire(k *Kit) Lock { return redisExpire{k} }

func (l redisExpire) Acquire(ctx context.Context) error {
	for {
		won, err := l.Redis.Do(ctx, "SETNX", l.Key, l.Owner).Bool()
		if err != nil {
			return err
		}
		if won {
			return l.Redis.Do(ctx, "EXPIRE", l.Key, int(Lease.Seconds())).Err()
		}
		if err := l.Wait(ctx); err != nil {
			return err
		}
	}
}

func (l redisExpire) Release(ctx context.Context) error {
	return l.Redis.Do(ctx, "DEL", l.Key).Err()
}
