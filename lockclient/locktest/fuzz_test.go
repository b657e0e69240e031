package locktest

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"
)

// A scriptedSocket says its script and ignores the answers.
type scriptedSocket struct {
	net.Conn
	script io.Reader
}

func (s scriptedSocket) Read(p []byte) (int, error)    { return s.script.Read(p) }
func (scriptedSocket) Write(p []byte) (int, error)     { return len(p), nil }
func (scriptedSocket) Close() error                    { return nil }
func (scriptedSocket) SetReadDeadline(time.Time) error { return nil }

func frame(fields ...any) []byte {
	var body, framed encoder
	for _, field := range fields {
		switch v := field.(type) {
		case int:
			body.int32(int32(v))
		case string:
			body.string(v)
		case bool:
			body.bool(v)
		}
	}
	framed.bytes(body.buf)
	return framed.buf
}

func FuzzWire(f *testing.F) {
	hello := frame(0, 0, 0, 4000, 0, 0, "")
	create := frame(1, opCreate, "/a", "x", 1, 31, "world", "anyone", 0)
	for _, request := range [][]byte{
		frame(2, opCreate, "/a/", "", 1, 31, "world", "anyone", flagEphemeral|flagSequential),
		frame(2, opCreate, "//", "", 1<<30),
		frame(2, opGetData, "/a", true),
		frame(2, opChildren, "/", true),
		frame(2, opSetWatches, 0, 0, 1, "/a", 1, "/b", 1, "/"),
		frame(2, opMulti, opDelete, false, -1, "/a", -1, opSetData, false, -1, "/", "y", 5, opError, true, -1),
		frame(2, opClose),
		{0xff, 0xff, 0xff, 0xff},
	} {
		f.Add(bytes.Join([][]byte{hello, create, request, frame(3, opDelete, "/a", -1)}, nil))
	}
	f.Add([]byte("srvr"))

	f.Fuzz(func(t *testing.T, script []byte) {
		s := newServer(Options{})
		s.run(newConn(scriptedSocket{script: bytes.NewReader(script)}))
		s.running.Wait()
		for _, sess := range s.sessions {
			s.endSession(sess)
		}
		if len(s.watchers)+len(s.tree.ephemerals) > 0 {
			t.Errorf("left over: watches %v, ephemeral nodes %v", s.watchers, s.tree.ephemerals)
		}
		listed := 1 // the root
		for path, n := range s.tree.nodes {
			listed += len(n.children)
			parent, name := split(path)
			if _, ok := s.tree.nodes[parent].children[name]; path != "/" && (!ok || !validPath(path) || n.owner != 0) {
				t.Errorf("%q should not be in the tree", path)
			}
		}
		if listed != len(s.tree.nodes) {
			t.Errorf("%d nodes are listed, and %d exist", listed, len(s.tree.nodes))
		}
	})
}
