package locktest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	flagEphemeral  = 1
	flagSequential = 2
	anyVersion     = -1
)

type node struct {
	data                []byte
	children            map[string]struct{}
	czxid, mzxid, pzxid int64
	ctimeMs, mtimeMs    int64
	version             int32
	creates             int32 // of children; the next sequence number
	owner               int64 // the session, for an ephemeral node
}

// A tree holds the nodes. Writes happen between begin and either commit or rollback.
type tree struct {
	nodes      map[string]*node
	ephemerals map[int64]map[string]struct{} // paths, by session
	zxid       int64
	likeKeeper bool

	undo   []func()
	events []event
	dirty  []string // the persistent nodes that the write has changed
}

func newTree(likeKeeper bool) *tree {
	t := &tree{nodes: map[string]*node{"/": {}}, ephemerals: map[int64]map[string]struct{}{}, likeKeeper: likeKeeper}
	t.link("/zookeeper", &node{})
	return t
}

func (t *tree) begin() {
	t.zxid++
	t.events, t.dirty = t.events[:0], t.dirty[:0]
}

// commit returns what changed, valid until the next begin.
func (t *tree) commit() []event {
	t.undo = slices.Delete(t.undo, 0, len(t.undo))
	return t.events
}

func (t *tree) rollback() {
	for _, undo := range slices.Backward(t.undo) {
		undo()
	}
	t.undo = slices.Delete(t.undo, 0, len(t.undo))
}

func (t *tree) create(path string, data []byte, flags int32, session int64) (string, code) {
	if flags&^(flagEphemeral|flagSequential) != 0 {
		return "", codeBadArguments
	}
	parentPath, _ := split(path)
	parent := t.nodes[parentPath]
	if parent == nil {
		return "", codeNoNode
	}
	if flags&flagSequential != 0 {
		path += fmt.Sprintf("%010d", parent.creates)
	}
	switch {
	case t.nodes[path] != nil:
		return "", codeNodeExists
	case !validPath(path):
		return "", codeBadArguments
	case parent.owner != 0:
		return "", codeEphemeralParent
	}
	now := time.Now().UnixMilli()
	n := &node{data: slices.Clone(data), czxid: t.zxid, mzxid: t.zxid, pzxid: t.zxid, ctimeMs: now, mtimeMs: now}
	if flags&flagEphemeral != 0 {
		n.owner = session
	}
	creates, pzxid := parent.creates, parent.pzxid
	t.undo = append(t.undo, func() { t.unlink(path); parent.creates, parent.pzxid = creates, pzxid })
	t.link(path, n)
	parent.pzxid = t.zxid
	if parent.creates < math.MaxInt32 { // ZooKeeper's count sticks at the limit too
		parent.creates++
	}
	t.touch(n, path, parentPath)
	t.events = append(t.events, event{eventCreated, path}, event{eventChildrenChanged, parentPath})
	return path, codeOK
}

func (t *tree) delete(path string, version int32) code {
	if path == "/" || path == "/zookeeper" {
		return codeBadArguments
	}
	n, verdict := t.check(path, version)
	if verdict != codeOK {
		return verdict
	}
	if len(n.children) > 0 {
		return codeNotEmpty
	}
	parentPath, _ := split(path)
	parent := t.nodes[parentPath]
	pzxid := parent.pzxid
	t.undo = append(t.undo, func() { t.link(path, n); parent.pzxid = pzxid })
	t.unlink(path)
	if !t.likeKeeper {
		parent.pzxid = t.zxid
	}
	t.touch(n, path, parentPath)
	t.events = append(t.events, event{eventDeleted, path}, event{eventChildrenChanged, parentPath})
	return codeOK
}

func (t *tree) set(path string, data []byte, version int32) (*node, code) {
	n, verdict := t.check(path, version)
	if verdict != codeOK {
		return nil, verdict
	}
	before := *n
	t.undo = append(t.undo, func() { *n = before })
	n.data, n.mzxid, n.mtimeMs = slices.Clone(data), t.zxid, time.Now().UnixMilli()
	n.version++
	t.touch(n, path)
	t.events = append(t.events, event{eventDataChanged, path})
	return n, codeOK
}

// touch notes the paths that a write to a node has changed, unless the node ends with its session anyway.
func (t *tree) touch(n *node, paths ...string) {
	if n.owner == 0 {
		t.dirty = append(t.dirty, paths...)
	}
}

func (t *tree) check(path string, version int32) (*node, code) {
	n := t.nodes[path]
	switch {
	case n == nil:
		return nil, codeNoNode
	case version != anyVersion && version != n.version:
		return nil, codeBadVersion
	}
	return n, codeOK
}

func (t *tree) link(path string, n *node) {
	parentPath, name := split(path)
	parent := t.nodes[parentPath]
	if parent.children == nil {
		parent.children = map[string]struct{}{}
	}
	parent.children[name] = struct{}{}
	t.nodes[path] = n
	if n.owner != 0 {
		addTo(t.ephemerals, n.owner, path)
	}
}

func (t *tree) unlink(path string) {
	parentPath, name := split(path)
	delete(t.nodes[parentPath].children, name)
	removeFrom(t.ephemerals, t.nodes[path].owner, path)
	delete(t.nodes, path)
}

// split takes an absolute path apart at its last slash.
func split(path string) (parent, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 1)], path[i+1:]
}

// validPath follows ZooKeeper, which looks at UTF-16 units and refuses surrogates:
// an emoji can't be in a path.
func validPath(path string) bool {
	for name := range strings.SplitSeq(path[1:], "/") {
		if name == "" || name == "." || name == ".." {
			return false
		}
	}
	return !strings.ContainsFunc(path, func(r rune) bool {
		return r <= 0x1f || r >= 0x7f && r <= 0x9f || r >= 0xd800 && r <= 0xf8ff || r >= 0xfff0
	})
}

func addTo[K, V comparable](sets map[K]map[V]struct{}, key K, member V) {
	if sets[key] == nil {
		sets[key] = map[V]struct{}{}
	}
	sets[key][member] = struct{}{}
}

func removeFrom[K, V comparable](sets map[K]map[V]struct{}, key K, member V) {
	delete(sets[key], member)
	if len(sets[key]) == 0 {
		delete(sets, key)
	}
}
