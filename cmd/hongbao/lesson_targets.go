package main

import (
	"context"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"hongbao/envelope/store"
	"hongbao/internal/cluster"
	"hongbao/internal/lab/lesson"
	"hongbao/lockclient/backoff"
	"hongbao/web/api"
)

// withLab runs a job on replicas for the strategies, which it finds or starts.
func (c *lessonCommand) withLab(
	ctx context.Context, log zerolog.Logger, strategies []string, job func(context.Context, lesson.Lab) error,
) error {
	return c.withStack(ctx, log, strategies, func(ctx context.Context, stack *cluster.Stack) (err error) {
		lab := lesson.Lab{URLs: c.Targets, Token: strings.TrimSpace(c.Token)}
		var envelopes *store.Store
		if stack != nil {
			envelopes = c.storeOn(stack)
		}
		if c.startsReplicas() {
			if lab.URLs, err = c.startReplicas(ctx, log, stack, true); err != nil {
				return err
			}
		}
		if err := c.await(ctx, &lab, envelopes); err != nil {
			return err
		}
		return job(ctx, lab)
	})
}

// await fills in what the flags left open, and waits for enough replicas to be ready.
func (c *lessonCommand) await(ctx context.Context, lab *lesson.Lab, envelopes *store.Store) error {
	for deadline, pauses := time.Now().Add(c.Wait), new(backoff.Backoff); ; {
		err := c.discover(ctx, lab, envelopes)
		if err == nil {
			err = lab.Ready(ctx)
		}
		refused := api.CodeOf(err) != "" && api.CodeOf(err) != api.Busy
		if err == nil || refused || time.Now().After(deadline) || pauses.Wait(ctx) != nil {
			return err
		}
	}
}

func (c *lessonCommand) discover(ctx context.Context, lab *lesson.Lab, envelopes *store.Store) (err error) {
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if c.Attach {
		if lab.URLs, err = c.registered(ctx, envelopes); err != nil {
			return err
		}
	}
	if lab.Token == "" && envelopes != nil {
		if lab.Token, err = storedToken(ctx, envelopes); err != nil {
			return err
		}
	}
	if len(c.Targets) != 1 {
		return nil
	}
	// One target, a gateway or a replica, stands for all that it knows of.
	target, err := api.NewClient(c.Targets[0], lab.Token, timeout)
	if err != nil {
		return err
	}
	replicas, err := target.Replicas(ctx)
	lab.URLs = nil
	for _, replica := range replicas {
		lab.URLs = append(lab.URLs, replica.URL)
	}
	return err
}
