package locks

import (
	"context"
	"errors"

	"hongbao/lockclient"
)

// redisFenced adds a rising number to the lease. The holder shows it to the fund's
// store before it reads, and from then on no lower number can write.
type redisFenced struct {
	redisToken
	stillHighest lockclient.Op
}

func newRedisFenced(k *Kit) Lock { return &redisFenced{redisToken: redisToken{k}} }

func (l *redisFenced) Acquire(ctx context.Context) error {
	if err := l.redisToken.Acquire(ctx); err != nil {
		return err
	}
	number, err := l.Redis.Do(ctx, "INCR", l.Key+counterSuffix).Int64()
	if err == nil {
		l.stillHighest, err = l.ZK.Raise(ctx, l.Path+"/fence", number)
	}
	if err != nil {
		return errors.Join(err, l.Release(ctx))
	}
	return nil
}

func (l *redisFenced) Guards(Reading) []lockclient.Op { return []lockclient.Op{l.stillHighest} }
