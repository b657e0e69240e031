package lockclient

import (
	"context"
	"errors"
	"strings"

	"github.com/go-zookeeper/zk"

	"hongbao/lockclient/backoff"
)

// remove deletes a lock node, and keeps at it until the server says that it is
// gone, in the background if ctx ends first. From then on no write that names the
// node can apply. It reports missing only if the node was gone before any try of
// ours could have deleted it.
func (c *Client) remove(ctx context.Context, nodePath string) (missing bool, err error) {
	missing, _, err = await(ctx, func() (bool, error) {
		tries := 0
		_, err := retry(context.Background(), c, func(conn *zk.Conn) (struct{}, error) {
			tries++
			return struct{}{}, conn.Delete(c.fullPath(nodePath), AnyVersion)
		})
		if errors.Is(err, ErrNoNode) {
			return tries == 1, nil
		}
		return false, err
	}, nil)
	return missing, err
}

// remove is [Client.remove] for the ticket's own node. If the server refuses, the call
// ends, but the tries go on for as long as the session: the node would block the lock.
func (t *Ticket) remove(ctx context.Context) (missing bool, err error) {
	missing, _, err = await(ctx, func() (bool, error) {
		missing, err := t.client.remove(context.Background(), t.nodePath())
		if errors.Is(err, ErrRefused) {
			go t.insistOnLeaving()
		}
		return missing, err
	}, nil)
	return missing, err
}

func (t *Ticket) insistOnLeaving() {
	for pauses := new(backoff.Backoff); pauses.Wait(t.sessionLife) == nil; {
		if _, err := t.client.remove(t.sessionLife, t.nodePath()); !errors.Is(err, ErrRefused) {
			return
		}
	}
}

// sweep removes the node of a ticket whose creation may or may not have happened.
func (t *Ticket) sweep() error {
	ctx := context.Background()
	if err := t.client.Barrier(ctx); err != nil {
		return err
	}
	queue, err := t.client.list(ctx, t.path)
	for _, node := range queue.nodes {
		if strings.HasPrefix(node, nodePrefix(t.id)) {
			t.node = node
			_, err = t.remove(ctx)
		}
	}
	return err
}
