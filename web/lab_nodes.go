package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/lockclient"
	"hongbao/web/api"
)

// Bounds on a tree, which the page reads again and again.
const (
	maxNodeChildren = 12
	maxNodeChars    = 240
	maxNodeDepth    = 2
)

func (l *LabMode) nodes(ctx context.Context, c *gin.Context) error {
	if err := l.Store.Client().Barrier(ctx); err != nil {
		return err
	}
	terms, err := l.Store.Terms(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	path := l.Store.EnvelopePath(terms.ID)
	root, err := l.readNode(ctx, path, 0)
	if errors.Is(err, lockclient.ErrNoNode) {
		return store.ErrNotFound
	} else if err != nil {
		return err
	}
	// The terms have the passphrase's hash, and this tree goes on a projector.
	root.Name, root.Data = path, fmt.Sprintf("%s in %d shares, %s, %s", terms.TotalCents, terms.Shares, terms.Split, terms.Strategy)
	if !terms.Teaching() {
		l.explainBinary(ctx, terms, root.Children)
	}
	return reply(c, root)
}

func (l *LabMode) readNode(ctx context.Context, path string, depth int) (api.Node, error) {
	data, stat, err := l.Store.Client().Get(ctx, path)
	if err != nil {
		return api.Node{}, err
	}
	node := api.Node{Data: fmt.Sprintf("%.*s", maxNodeChars, strings.ToValidUTF8(string(data), "?")), Bytes: len(data), Version: stat.Version}
	if stat.EphemeralOwner != 0 {
		node.Session = "0x" + strconv.FormatUint(uint64(stat.EphemeralOwner), 16)
	}
	if stat.NumChildren == 0 || depth == maxNodeDepth {
		return node, nil
	}
	names, _, err := l.Store.Client().Children(ctx, path)
	slices.SortFunc(names, inQueueOrder(depth))
	node.More = max(0, len(names)-maxNodeChildren)
	for _, name := range names[:len(names)-node.More] {
		child, err := l.readNode(ctx, path+"/"+name, depth+1)
		if errors.Is(err, lockclient.ErrNoNode) {
			continue // a lock node, gone since the listing
		} else if err != nil {
			return node, err
		}
		child.Name = name
		node.Children = append(node.Children, child)
	}
	return node, err
}

// inQueueOrder sorts lock nodes by their sequence numbers, and page 2 before page 10.
func inQueueOrder(depth int) func(a, b string) int {
	if depth == 0 {
		return strings.Compare
	}
	return func(a, b string) int {
		a, b = a[strings.LastIndex(a, "-lock-")+1:], b[strings.LastIndex(b, "-lock-")+1:]
		return cmp.Or(len(a)-len(b), strings.Compare(a, b))
	}
}

// explainBinary puts into words the nodes of a batched envelope that are not text.
func (l *LabMode) explainBinary(ctx context.Context, terms *envelope.Terms, nodes []api.Node) {
	for i := range nodes {
		switch node := &nodes[i]; node.Name {
		case "fund":
			snapshot, err := l.Store.Snapshot(ctx, terms)
			if err != nil {
				node.Data = err.Error()
				continue
			}
			node.Version = snapshot.Version
			node.Data = fmt.Sprintf("remaining %s, claimed %d, of them %d in the open tail",
				snapshot.RemainingCents, snapshot.Claimed, snapshot.Claimed-snapshot.Tail.After)
		case "ledger":
			for page := range node.Children {
				node.Children[page].Data = "a sealed page of claims"
			}
		}
	}
}
