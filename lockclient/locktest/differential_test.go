package locktest_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/go-zookeeper/zk"

	"hongbao/internal/testbed"
)

func TestRandomWritesEndAsOnApacheZooKeeper(t *testing.T) {
	t.Parallel()
	apache := playRandomWrites(newScene(t, testbed.Apache(t), "/r"))
	builtin := playRandomWrites(newScene(t, testbed.Builtin(t), "/r"))
	for i := range apache {
		if builtin[i] != apache[i] {
			t.Fatalf("step %d:\nbuiltin %s\napache  %s", i, builtin[i], apache[i])
		}
	}
}

// playRandomWrites returns all that a client can see of each step, but for times.
func playRandomWrites(s scene) (steps []string) {
	random := rand.New(rand.NewPCG(8, 88))
	paths := []string{"/r/a", "/r/b", "/r/a/a", "/r/a/b", "/r/b/a"}
	firstZxid := s.stat("").Czxid
	for range 1000 {
		var ops []any
		for range 1 + random.IntN(3) {
			path, version := paths[random.IntN(len(paths))], []int32{-1, -1, -1, 0, 1}[random.IntN(5)]
			data := [][]byte{nil, {}, []byte("data")}[random.IntN(3)]
			ops = append(ops, []any{
				&zk.CreateRequest{Path: path, Data: data, Acl: open},
				&zk.CreateRequest{Path: path, Data: data, Acl: open, Flags: random.Int32N(4)},
				&zk.DeleteRequest{Path: path, Version: version},
				&zk.SetDataRequest{Path: path, Data: data, Version: version},
				&zk.CheckVersionRequest{Path: path, Version: version},
			}[random.IntN(5)])
		}
		results, _ := s.conn.Multi(ops...)
		step := ""
		for i, result := range results {
			step += fmt.Sprintf("%T%+v: %q %v; ", ops[i], ops[i], result.String, result.Error)
			if result.String != "" && !slices.Contains(paths, result.String) {
				s.is(s.conn.Delete(result.String, -1), nil) // or its parent could never go
			}
		}
		path := paths[random.IntN(len(paths))]
		if data, stat, err := s.conn.Get(path); err == nil {
			step += fmt.Sprintf("%s %#v zxids %d %d %d versions %d %d, %d children, ephemeral %v", path, data,
				stat.Czxid-firstZxid, stat.Mzxid-firstZxid, stat.Pzxid-firstZxid,
				stat.Version, stat.Cversion, stat.NumChildren, stat.EphemeralOwner != 0)
		}
		steps = append(steps, step)
	}
	return steps
}
