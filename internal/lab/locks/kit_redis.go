package locks

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// counterSuffix names the one key that a lock may keep beside [Kit.Key].
const counterSuffix = ":number"

// A RedisStore takes commands as redis-cli does.
type RedisStore struct {
	kit    *Kit
	client *redis.Client
}

// Do sends one command. A nil reply is the error [redis.Nil].
func (s RedisStore) Do(ctx context.Context, command string, args ...any) (reply *redis.Cmd) {
	shown := strings.NewReplacer(s.kit.Key, "lock", deleteIfMine, "delete-if-mine").Replace(fmt.Sprintln(args...))
	s.kit.call(strings.ToUpper(command), strings.TrimSpace(shown), func() string {
		reply = s.client.Do(ctx, append([]any{command}, args...)...)
		switch value, err := reply.Result(); {
		case errors.Is(err, redis.Nil):
			return "nil"
		case err != nil:
			return inWords(err)
		default:
			return fmt.Sprint(value)
		}
	})
	return reply
}
