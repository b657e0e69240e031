package teaching

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"hongbao/internal/lab/judge"
	"hongbao/internal/lab/locks"
)

// ownKey keeps a script's keys apart from other envelopes'. One Redis stands for all its servers.
func (t *try) ownKey(key string, server int) string {
	rest, derived := strings.CutPrefix(key, t.names.Key)
	if !derived {
		rest = "/" + key
	}
	if server > 0 {
		rest = fmt.Sprint("@", server, "/", rest)
	}
	t.keys.Store(t.names.Key+rest, nil)
	return t.names.Key + rest
}

func (t *try) redis(call *locks.Call) (any, error) {
	if err := judge.CheckCommand(call.Words[0]); err != nil { // a script can tell that it is no longer simulated
		return nil, err
	}
	words := make([]any, len(call.Words))
	from, to := call.KeyWords()
	for i, word := range call.Words {
		if words[i] = word; from <= i && i < to {
			words[i] = t.ownKey(word, call.Server)
		}
	}
	reply, err := t.stores.redis.Do(t.ctx, words...).Result()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return reply, err
}

const renewIfMine = `if redis.call("GET", KEYS[1]) == ARGV[1] then redis.call("PEXPIRE", KEYS[1], ARGV[2]) end return 0`

// startWatchdog gives a key its present lease anew, three times in each, until the try is over.
func (t *try) startWatchdog(key, value string) error {
	key = t.ownKey(key, 0)
	lease, err := t.stores.redis.PTTL(t.ctx, key).Result()
	lease = max(lease, locks.Lease/4)
	go func() {
		for {
			select {
			case <-time.After(lease / 3):
				// If this fails, the key expires.
				_ = t.stores.redis.Eval(t.life, renewIfMine, []string{key}, value, lease.Milliseconds())
			case <-t.over:
				return
			}
		}
	}()
	return err
}

func (p *Payer) forgetKeys(ctx context.Context, stores *Stores) (err error) {
	for key := range p.keys.Range {
		err = errors.Join(err, stores.redis.Del(ctx, key.(string)).Err())
	}
	return err
}
