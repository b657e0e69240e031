package locktest

import (
	"fmt"
	"maps"
	"slices"
)

// A Disk keeps records by path. Sessions and their nodes are not kept: they end with the server.
type Disk interface {
	// Load returns all the records.
	Load() (map[string][]byte, error)
	// Save makes some records durable, all or none. A nil record is deleted. After an
	// error the server answers nobody, since its memory is then ahead of its disk.
	Save(records map[string][]byte) error
}

// commit makes a write durable before anyone can learn of it.
func (s *Server) commit() {
	events := s.tree.commit()
	if s.options.Disk != nil && len(s.tree.dirty) > 0 && s.save(s.tree.dirty...) != nil {
		s.broken = true
		s.restart()
		return
	}
	s.fire(events)
}

func (s *Server) save(paths ...string) error {
	records := map[string][]byte{}
	for _, path := range paths {
		records[path] = encodeNode(s.tree.nodes[path])
	}
	return s.options.Disk.Save(records)
}

// load starts a new epoch, as an election does, so that zxids rise above those of writes that were not kept.
// The root's mzxid remembers it.
func (s *Server) load() error {
	if s.options.Disk == nil {
		return nil
	}
	records, err := s.options.Disk.Load()
	if err != nil {
		return err
	}
	t := s.tree
	for _, path := range slices.Sorted(maps.Keys(records)) { // parents first
		n, whole := decodeNode(records[path])
		if whole && path == "/" {
			n.children, t.nodes[path] = t.nodes[path].children, n
		} else if parent, _ := split(path); whole && t.nodes[parent] != nil {
			t.link(path, n)
		} else {
			return fmt.Errorf("the stand-in's record of the node %q is damaged", path)
		}
	}
	const epochBits = 32
	t.zxid = (t.nodes["/"].mzxid>>epochBits + 1) << epochBits
	t.nodes["/"].mzxid = t.zxid
	return s.save("/")
}

func encodeNode(n *node) []byte {
	if n == nil {
		return nil
	}
	var e encoder
	for _, field := range []int64{n.czxid, n.mzxid, n.pzxid, n.ctimeMs, n.mtimeMs} {
		e.int64(field)
	}
	e.int32(n.version)
	e.int32(n.creates)
	e.bytes(n.data)
	return e.buf
}

func decodeNode(record []byte) (n *node, whole bool) {
	d := &decoder{rest: record}
	n = &node{
		czxid: d.int64(), mzxid: d.int64(), pzxid: d.int64(), ctimeMs: d.int64(), mtimeMs: d.int64(),
		version: d.int32(), creates: d.int32(), data: d.bytes(),
	}
	return n, !d.short
}
