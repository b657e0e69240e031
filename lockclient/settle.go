package lockclient

import (
	"context"
	"errors"
	"strings"

	"github.com/go-zookeeper/zk"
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

// sweep removes the node of a ticket whose creation may or may not have happened.
// Its calls fail only if the lock's path or the session is gone, and the node with it.
func (t *Ticket) sweep() {
	ctx := context.Background()
	if t.client.Barrier(ctx) != nil {
		return
	}
	nodes, _, _ := t.client.Children(ctx, t.path)
	for _, node := range nodes {
		if strings.HasPrefix(node, nodePrefix(t.id)) {
			_, _ = t.client.remove(ctx, t.path+"/"+node)
		}
	}
}
