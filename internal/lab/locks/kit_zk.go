package locks

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"hongbao/internal/lab/replica/probe"
	"hongbao/lockclient"
	"hongbao/lockclient/backoff"
)

// A ZKStore is ZooKeeper. Its errors are lockclient's, such as [lockclient.ErrNodeExists].
type ZKStore struct {
	kit    *Kit
	client *lockclient.Client
}

// Create makes a persistent node.
func (s ZKStore) Create(ctx context.Context, node, data string) error {
	return s.create(ctx, "create", lockclient.Create(node, []byte(data)), node, data)
}

// CreateEphemeral makes a node that goes when the session does.
func (s ZKStore) CreateEphemeral(ctx context.Context, node, data string) error {
	return s.create(ctx, "create -e", lockclient.CreateEphemeral(node, []byte(data)), node, data)
}

// create tries again after a lost reply, and then knows its own node by the data.
func (s ZKStore) create(ctx context.Context, name string, op lockclient.Op, node, data string) (err error) {
	s.kit.call(name, path.Base(node)+" "+data, func() string {
		var repeated bool
		if repeated, err = writeThrough(ctx, s.client, op); repeated && errors.Is(err, lockclient.ErrNodeExists) {
			if found, _, _ := s.client.Get(ctx, node); string(found) == data {
				err = nil
			}
		}
		return verdict(err)
	})
	return err
}

// Get reads a node's data.
func (s ZKStore) Get(ctx context.Context, node string) (data string, err error) {
	s.kit.call("get", path.Base(node), func() string {
		var found []byte
		if found, _, err = s.client.Get(ctx, node); err != nil {
			return verdict(err)
		}
		data = string(found)
		return data
	})
	return data, err
}

// Set replaces a node's data.
func (s ZKStore) Set(ctx context.Context, node, data string) (err error) {
	s.kit.call("set", path.Base(node)+" "+data, func() string {
		_, err = writeThrough(ctx, s.client, lockclient.Set(node, []byte(data), lockclient.AnyVersion))
		return verdict(err)
	})
	return err
}

// Delete removes a node. After a lost reply it tries again only if the node is
// still the one that it meant, which it knows by the data.
func (s ZKStore) Delete(ctx context.Context, node string) (err error) {
	s.kit.call("delete", path.Base(node), func() string {
		for {
			if err = s.client.Write(ctx, lockclient.Delete(node, lockclient.AnyVersion)); !errors.Is(err,
				lockclient.ErrUnknown) {
				return verdict(err)
			}
			_ = s.client.Barrier(ctx) // if it fails, so does the read
			if found, _, _ := s.client.Get(ctx, node); string(found) != s.kit.Owner {
				return verdict(err)
			}
		}
	})
	return err
}

// Await watches a node, and returns when it has changed or gone.
func (s ZKStore) Await(ctx context.Context, node string) error {
	changed, err := s.client.Watch(ctx, node)
	if errors.Is(err, lockclient.ErrNoNode) {
		return nil
	} else if err != nil {
		return err
	}
	waiting := probe.Event{Kind: probe.Waiting, Detail: path.Base(node)}
	if s.kit.probe.Tracing() {
		owner, _, _ := s.client.Get(ctx, node) // only to say whose it is
		waiting.Result, _, _ = strings.Cut(string(owner), ownerSeparator)
	}
	s.kit.step(waiting)
	if err := s.kit.waitFor(ctx, changed); err != nil {
		return err
	}
	s.kit.step(probe.Event{Kind: probe.Woke})
	return nil
}

// Join creates an ephemeral sequential node in a lock's queue.
func (s ZKStore) Join(ctx context.Context, lockPath string) (ticket *lockclient.Ticket, err error) {
	observe := observer(ctx, s.client, lockPath, s.kit.probe, s.kit.user)
	s.kit.call("create -e -s", "lock-", func() string {
		if ticket, err = s.client.Join(ctx, lockPath,
			lockclient.LockOptions{ExistingOnly: true, Observe: observe}); err != nil {
			return verdict(err)
		}
		return shortName(ticket.Node())
	})
	return ticket, err
}

// observer tells a probe how a wait in the queue at lockPath goes.
func observer(
	ctx context.Context, client *lockclient.Client, lockPath string, p *probe.Probe, user string,
) func(lockclient.Event) {
	kinds := map[lockclient.EventKind]probe.Kind{
		lockclient.Watching: probe.Waiting, lockclient.Woken: probe.Woke, lockclient.Evicted: probe.Evicted,
	}
	return func(observed lockclient.Event) {
		if !p.Tracing() {
			return
		}
		event := probe.Event{Kind: kinds[observed.Kind], User: user, Detail: shortName(observed.Other)}
		event.File, event.Line = caller()
		if observed.Kind == lockclient.Watching {
			queue, _ := client.Queue(ctx, lockPath) // only to say whose the node is
			for _, contender := range queue {
				if contender.Node == observed.Other {
					event.Result = contender.Owner
				}
			}
		}
		p.Step(event)
	}
}

// shortName turns _c_<id>-lock-0000000007 into lock-7.
func shortName(node string) string {
	sequence, _ := strconv.Atoi(node[strings.LastIndexByte(node, '-')+1:])
	return fmt.Sprint("lock-", sequence)
}

// Raise stores a number in a node, unless a higher one is there. It returns a guard
// that fails once anybody has raised it further.
func (s ZKStore) Raise(ctx context.Context, node string, number int64) (stillHighest lockclient.Op, err error) {
	text := strconv.FormatInt(number, 10)
	s.kit.call("raise "+path.Base(node), "to "+text, func() string {
		for ctx.Err() == nil {
			data, stat, readErr := s.client.Get(ctx, node)
			highest, _ := strconv.ParseInt(string(data), 10, 64) // a missing node counts as 0
			switch {
			case errors.Is(readErr, lockclient.ErrNoNode):
				if err = s.client.Write(ctx, lockclient.Create(node, []byte(text))); errors.Is(err,
					lockclient.ErrNoNode) {
					return verdict(err)
				}
			case readErr != nil:
				err = readErr
				return verdict(err)
			case highest > number:
				err = lockclient.ErrLost
				return "too low"
			case highest == number:
				stillHighest, err = lockclient.Check(node, stat.Version), nil
				return "OK"
			default:
				// The next read shows how it went.
				_ = s.client.Write(ctx, lockclient.Set(node, []byte(text), stat.Version))
			}
		}
		err = ctx.Err()
		return verdict(err)
	})
	return stillHighest, err
}

// writeThrough repeats a write whose reply was lost, as most ZooKeeper libraries do.
func writeThrough(ctx context.Context, client *lockclient.Client, ops ...lockclient.Op) (repeated bool, err error) {
	for pauses := new(backoff.Backoff); ; {
		if err = client.Write(ctx, ops...); !errors.Is(err, lockclient.ErrUnknown) || pauses.Wait(ctx) != nil {
			return repeated, err
		}
		repeated = true
	}
}

func verdict(err error) string {
	switch {
	case errors.Is(err, lockclient.ErrNodeExists):
		return "exists"
	case errors.Is(err, lockclient.ErrNoNode):
		return "no node"
	}
	return inWords(err)
}
