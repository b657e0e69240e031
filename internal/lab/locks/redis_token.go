package locks

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// redisToken is the lock of Redis's own manual: the key and its lease in one call,
// and an unlock that deletes only its own key.
type redisToken struct{ *Kit }

func newRedisToken(k *Kit) Lock { return redisToken{k} }

func (l redisToken) Acquire(ctx context.Context) error {
	for {
		err := l.Redis.Do(ctx, "SET", l.Key, l.Owner, "NX", "PX", Lease.Milliseconds()).Err()
		if !errors.Is(err, redis.Nil) {
			return err
		}
		if err := l.Wait(ctx); err != nil {
			return err
		}
	}
}

const deleteIfMine = `if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end return 0`

func (l redisToken) Release(ctx context.Context) error {
	return l.Redis.Do(ctx, "EVAL", deleteIfMine, 1, l.Key, l.Owner).Err()
}
