package zkconn

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/go-zookeeper/zk"
)

// ZooKeeper's cost is mostly per request, and ours per goroutine that waits. These calls serve many nodes at once.

// maxMergeBytes is what a server takes even if its jute.maxbuffer has been lowered.
const maxMergeBytes = 16 << 10

// A Node is what a read found.
type Node struct {
	Data []byte
	Stat *Stat
}

// GetEach reads nodes side by side, with one try. A node that it could not read has no Stat; [Conn.Get] would say why.
func (c *Conn) GetEach(ctx context.Context, paths ...string) []Node {
	nodes, err := retry(ctx, c, func(conn *zk.Conn) ([]Node, error) {
		nodes := make([]Node, len(paths))
		sideBySide(len(paths), func(i int) {
			if data, stat, err := conn.Get(c.fullPath(paths[i])); err == nil {
				nodes[i] = Node{data, stat}
			}
		})
		return nodes, nil
	})
	if err != nil {
		return make([]Node, len(paths))
	}
	return nodes
}

// WriteEach is [Conn.Write] for each of the writes, which travel together. One's refusal does not harm another.
func (c *Conn) WriteEach(ctx context.Context, writes ...[]Op) []error {
	var merges [][]int // of indexes into writes
	for i, bytes := 0, 0; i < len(writes); i++ {
		size := c.sizeOf(writes[i])
		if bytes += size; i == 0 || bytes > maxMergeBytes {
			merges, bytes = append(merges, nil), size
		}
		merges[len(merges)-1] = append(merges[len(merges)-1], i)
	}
	errs := make([]error, len(writes))
	sideBySide(len(merges), func(i int) {
		for parts := merges[i]; len(parts) > 0; {
			parts = c.writeMerged(ctx, parts, writes, errs)
		}
	})
	return errs
}

// writeMerged sends some of the writes as one multi, and notes in errs how they ended. The server refuses a multi
// whole, and names the first operation at fault. Then, and only then, the other parts are returned to be sent again.
func (c *Conn) writeMerged(ctx context.Context, parts []int, writes [][]Op, errs []error) (again []int) {
	ops := make([]Op, 0, len(parts)*len(writes[parts[0]]))
	for _, part := range parts {
		ops = append(ops, writes[part]...)
	}
	err := c.Write(ctx, ops...)
	refusal, refused := errors.AsType[*OpError](err)
	for i, part := range parts {
		switch {
		case !refused:
			errs[part] = err
		case refusal.Index >= len(writes[part]):
			refusal.Index -= len(writes[part])
		default:
			errs[part] = refusal
			return slices.Delete(parts, i, i+1)
		}
	}
	return nil
}

// sideBySide runs a job for each number below count, the first of them in this goroutine.
func sideBySide(count int, job func(int)) {
	var others sync.WaitGroup
	for i := 1; i < count; i++ {
		others.Go(func() { job(i) })
	}
	if count > 0 {
		job(0)
	}
	others.Wait()
}
