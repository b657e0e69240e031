package main

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"hongbao/envelope/store"
	"hongbao/lockclient/backoff"
	"hongbao/web/api"
)

// reminderInterval is how often a trouble that lasts is logged.
const reminderInterval = 10 * time.Second

func withReminders(log zerolog.Logger) zerolog.Logger {
	return log.Sample(&zerolog.BurstSampler{Burst: 1, Period: reminderInterval})
}

// follow keeps a value that lives in ZooKeeper up to date, until ctx ends, and returns a function that gives the
// latest. While ZooKeeper is away the last value stands. The watch also fires when its history ends.
func follow[T any](
	ctx context.Context, log zerolog.Logger, what string,
	watch func(context.Context) (<-chan struct{}, error), read func(context.Context) (T, error),
) (latest func() T, err error) {
	first, err := read(ctx)
	if err != nil {
		return nil, err
	}
	var value atomic.Pointer[T]
	value.Store(&first)
	log = withReminders(log)
	go func() {
		for pauses := new(backoff.Backoff); ctx.Err() == nil; {
			changed, watchErr := watch(ctx)
			next, err := read(ctx) // which may make the node that there was none of to watch
			if err == nil {
				value.Store(&next)
			}
			if err == nil && watchErr == nil {
				pauses = new(backoff.Backoff)
				select {
				case <-changed:
				case <-ctx.Done():
				}
			} else if pauses.Wait(ctx) == nil && err != nil {
				log.Warn().Err(err).Msgf("%s may be out of date", what)
			}
		}
	}()
	return func() T { return *value.Load() }, nil
}

// followToken gives the token of the flag, or else follows the stored one, as read gives it.
func (f tokenFlag) followToken(
	ctx context.Context, log zerolog.Logger, s *store.Store, read func(context.Context) (string, error),
) (func() string, error) {
	if token := strings.TrimSpace(f.Token); token != "" {
		return func() string { return token }, nil
	}
	return follow(ctx, log, "the operator token", s.WatchToken, read)
}

func followReplicas(ctx context.Context, log zerolog.Logger, s *store.Store) (func() []api.Replica, error) {
	return follow(ctx, log, "the list of replicas", s.WatchReplicas, func(ctx context.Context) ([]api.Replica, error) {
		registered, err := s.Replicas(ctx)
		replicas := make([]api.Replica, len(registered))
		for i, replica := range registered {
			replicas[i] = api.Replica(replica)
		}
		return replicas, err
	})
}
