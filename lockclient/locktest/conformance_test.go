package locktest_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
)

const tick = 500 * time.Millisecond

var open = zk.WorldACL(zk.PermAll)

// A scene is one check's own corner of a server.
type scene struct {
	*testing.T
	server *cluster.ZooKeeper
	conn   *zk.Conn
	root   string
}

func TestConformance(t *testing.T) {
	checks := map[string]func(scene){
		"four kinds of node":             fourKindsOfNode,
		"verdicts":                       verdicts,
		"stat":                           stat,
		"multi":                          multi,
		"failed multi":                   failedMulti,
		"watches fire once":              watchesFireOnce,
		"watches survive a reconnection": watchesSurviveAReconnection,
		"timeouts are clamped":           timeoutsAreClamped,
		"sessions resume":                sessionsResume,
		"sessions expire":                sessionsExpire,
		"a client from the future":       clientFromTheFuture,
		"the size limit":                 sizeLimit,
		"a slow client":                  slowClient,
		"srvr":                           srvr,
	}
	for _, kind := range []string{cluster.Builtin, cluster.Apache} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			server := testbed.ZooKeeper(t, cluster.ZooKeeperOptions{Kind: kind, Tick: tick})
			for name, check := range checks {
				t.Run(name, func(t *testing.T) { check(newScene(t, server, "/"+name)) })
			}
			t.Run("restart", func(t *testing.T) { restart(newScene(t, server, "/restart")) })
		})
	}
}

func newScene(t *testing.T, server *cluster.ZooKeeper, root string) scene {
	s := scene{T: t, server: server, root: root}
	s.conn = s.connect()
	s.create("", 0)
	return s
}

func (s scene) connect() *zk.Conn {
	conn, _, err := zk.Connect([]string{s.server.Addr()}, 20*tick, zk.WithLogger(log.New(io.Discard, "", 0)))
	s.is(err, nil)
	s.Cleanup(conn.Close)
	return conn
}

func (s scene) is(got, want error) {
	s.Helper()
	if !errors.Is(got, want) {
		s.Fatalf("got %v, want %v", got, want)
	}
}

func (s scene) equal(got, want any) {
	s.Helper()
	if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
		s.Fatalf("got %+v, want %+v", got, want)
	}
}

func (s scene) create(path string, flags int32) string {
	s.Helper()
	made, err := s.conn.Create(s.root+path, nil, flags, open)
	s.is(err, nil)
	return strings.TrimPrefix(made, s.root)
}

func (s scene) set(path, data string) {
	s.Helper()
	_, err := s.conn.Set(s.root+path, []byte(data), -1)
	s.is(err, nil)
}

func (s scene) stat(path string) zk.Stat {
	s.Helper()
	_, stat, err := s.conn.Get(s.root + path)
	s.is(err, nil)
	return *stat
}

func (s scene) children() []string {
	s.Helper()
	names, _, err := s.conn.Children(s.root)
	s.is(err, nil)
	slices.Sort(names)
	return names
}

func fourKindsOfNode(s scene) {
	other := s
	other.conn = s.connect()
	other.create("/persistent", 0)
	other.create("/ephemeral", zk.FlagEphemeral)
	s.equal(other.create("/p-", zk.FlagSequence), "/p-0000000002")
	s.is(s.conn.Delete(s.root+"/persistent", 0), nil)
	s.equal(other.create("/", zk.FlagEphemeralSequential), "/0000000003")
	s.equal(s.stat("/ephemeral").EphemeralOwner, other.conn.SessionID())
	other.conn.Close()
	testbed.Eventually(s, "the ephemeral nodes go", func() bool {
		return slices.Equal(s.children(), []string{"p-0000000002"})
	})
}

func verdicts(s scene) {
	s.create("/e", zk.FlagEphemeral)
	for path, want := range map[string]error{
		"/e": zk.ErrNodeExists, "/no/child": zk.ErrNoNode, "/e/child": zk.ErrNoChildrenForEphemerals,
		"/红包": nil, "/🧧": zk.ErrBadArguments,
	} {
		_, err := s.conn.Create(s.root+path, nil, 0, open)
		s.is(err, want)
	}
	_, err := s.conn.Create(s.root+"/x", nil, 0, nil)
	s.is(err, zk.ErrInvalidACL)
	_, err = s.conn.Set(s.root, nil, 7)
	s.is(err, zk.ErrBadVersion)
	_, _, err = s.conn.Children(s.root + "/no")
	s.is(err, zk.ErrNoNode)
	s.is(s.conn.Delete(s.root, 7), zk.ErrBadVersion)
	s.is(s.conn.Delete(s.root, 0), zk.ErrNotEmpty)
	s.is(s.conn.Delete(s.root+"/no", -1), zk.ErrNoNode)
	s.is(s.conn.Delete("/", -1), zk.ErrBadArguments)
	path, err := s.conn.Sync(s.root)
	s.is(err, nil)
	s.equal(path, s.root)
}

func stat(s scene) {
	born := s.stat("")
	s.create("/a", 0)
	s.create("/b", 0)
	s.is(s.conn.Delete(s.root+"/no", -1), zk.ErrNoNode) // takes a zxid too
	s.is(s.conn.Delete(s.root+"/a", -1), nil)
	s.set("", "abc")
	got := s.stat("")
	s.equal(got, zk.Stat{
		Czxid: born.Czxid, Pzxid: born.Czxid + 4, Mzxid: born.Czxid + 5, Ctime: born.Ctime,
		Mtime:   max(got.Mtime, born.Ctime),
		Version: 1, Cversion: 3, DataLength: 3, NumChildren: 1,
	})
	s.equal(time.Since(time.UnixMilli(got.Ctime)).Abs() < time.Hour, true)
}

func multi(s scene) {
	first := s.create("/n-", zk.FlagEphemeralSequential)
	results, err := s.conn.Multi(
		&zk.DeleteRequest{Path: s.root + first, Version: -1},
		&zk.CheckVersionRequest{Path: s.root, Version: 0},
		&zk.SetDataRequest{Path: s.root, Data: []byte("x"), Version: 0},
		&zk.CreateRequest{Path: s.root + "/n-", Acl: open, Flags: zk.FlagEphemeralSequential},
	)
	s.is(err, nil)
	s.equal(results[3].String, s.root+"/n-0000000001")
	s.equal(results[2].Stat.Version, 1)
	s.equal(results[2].Stat.Mzxid, s.stat("/n-0000000001").Czxid)
	s.equal(s.children(), []string{"n-0000000001"})
}

func failedMulti(s scene) {
	s.create("/e", zk.FlagEphemeral)
	before := s.stat("")
	_, _, changed, err := s.conn.ChildrenW(s.root)
	s.is(err, nil)
	results, err := s.conn.Multi(
		&zk.DeleteRequest{Path: s.root + "/e", Version: -1},
		&zk.CreateRequest{Path: s.root + "/n-", Acl: open, Flags: zk.FlagSequence},
		&zk.SetDataRequest{Path: s.root, Data: []byte("x"), Version: 0},
		&zk.CheckVersionRequest{Path: s.root, Version: 0},
		&zk.DeleteRequest{Path: s.root + "/no", Version: -1},
	)
	s.is(err, zk.ErrBadVersion)
	s.equal(results, []zk.MultiResponse{
		{}, {}, {}, {Error: zk.ErrBadVersion}, {Error: errors.New("unknown error: -2")},
	})
	s.equal(s.stat(""), before)
	s.equal(len(changed), 0)
	s.equal(s.create("/n-", zk.FlagSequence), "/n-0000000001")
}

func restart(s scene) {
	s.create("/e", zk.FlagEphemeral)
	before := s.stat("/e")
	client := s.dial(hello{timeout: 20 * tick})
	s.is(s.server.Restart(s.Context()), nil)
	s.equal(client.receive() == nil, true)
	testbed.Eventually(s, "the client is back", func() bool { _, err := s.conn.Sync("/"); return err == nil })
	s.equal(s.stat("/e"), before)
	s.equal(s.conn.SessionID(), before.EphemeralOwner)
}

func srvr(s scene) {
	before, err := cluster.ServerStatus(s.Context(), s.server.Addr())
	s.is(err, nil)
	s.create("/a", 0)
	after, err := cluster.ServerStatus(s.Context(), s.server.Addr())
	s.is(err, nil)
	s.equal(after, cluster.Status{Name: s.server.Name(), Mode: "standalone", Nodes: before.Nodes + 1})
}
