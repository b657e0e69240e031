package judge

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"hongbao/internal/lab/locks"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
	"hongbao/lockclient/zkconn"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomCommand(random *rand.Rand) []string {
	key := func() string { return pick(random, "a", "b") }
	value, lease := pick(random, "1", "7", "x", "", "01", "9223372036854775807"), pick(random, "100000", "900000", "0",
		"-1", "x")
	set := []string{pick(random, "SET", "set"), key(), value}
	for range random.IntN(3) {
		set = append(set, pick(random, []string{"NX"}, []string{"xx"}, []string{"GET"}, []string{"KEEPTTL"},
			[]string{"PX", lease}, []string{"EX", lease}, []string{"NO"})...)
	}
	script := pick(random,
		`if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end return 0`,
		`return redis.call("SET", KEYS[1], ARGV[1], "NX")`, `return redis.call("SET", KEYS[1], 3 * 1.5).ok`,
		`return redis.call("INCR", KEYS[1]) > 2`, `return #ARGV[1] / 2`, `return redis.pcall("INCR", KEYS[1]) and 1`,
		`return redis.call("GET", KEYS[1]) == false`, `return redis.error_reply("ERR mine")`, `x = 1`, `return (`,
		`return tostring(tonumber(ARGV[1]) == 7) .. string.sub(KEYS[1], 1, 1)`, `return redis.call("NOPE")`)
	return pick(random, set, set, set, []string{"EVAL", script, pick(random, "1", "1", "1", "3"), key(), value},
		[]string{pick(random, "GET", "GETDEL", "INCR", "DECR", "PERSIST", "TTL", "PTTL", "SETNX"), key()},
		[]string{pick(random, "DEL", "UNLINK", "EXISTS"), key(), key()},
		[]string{pick(random, "SETNX", "GETSET", "INCRBY", "DECRBY"), key(), value},
		[]string{pick(random, "EXPIRE", "PEXPIRE"), key(), lease},
		[]string{pick(random, "SETEX", "PSETEX"), key(), lease, value})
}

func TestTheSimulatedRedisAnswersAsTheRealOne(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: testbed.Redis(t).Addr()})
	defer client.Close() //nolint:errcheck // the test is over
	for seed := range uint64(200) {
		testbed.Need(t, client.FlushAll(t.Context()).Err())
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld()
		for range 60 {
			words := randomCommand(random)
			var arguments []any
			for _, word := range words {
				arguments = append(arguments, word)
			}
			want, wantErr := client.Do(t.Context(), arguments...).Result()
			if errors.Is(wantErr, redis.Nil) {
				wantErr = nil
			}
			got, err := redisCall{world: w}.do(words)
			if left, isNumber := want.(int64); isNumber && left > 0 && strings.HasSuffix(words[0], "TTL") {
				if simulated := got.(int64); simulated >= left && simulated < left+left/20 { // real time has gone on
					continue
				}
			}
			sameWords := err == nil || words[0] == "EVAL" || strings.HasSuffix(words[0], "SETEX") ||
				err.Error() == fmt.Sprint(wantErr)
			if (err == nil) != (wantErr == nil) || !sameWords || err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("seed %d: %q gives %v, %v; Redis gives %v, %v", seed, words, got, err, want, wantErr)
			}
		}
	}
}

// ask makes a call on a real ZooKeeper.
func ask(t *testing.T, client *lockclient.Client, c *locks.Call) (reply any, err error) {
	switch c.Op {
	case locks.Create:
		op := lockclient.Create(c.Path, []byte(c.Data))
		if c.Ephemeral {
			op = lockclient.CreateEphemeral(c.Path, []byte(c.Data))
		}
		if c.Sequential {
			op = op.Sequential()
		}
		receipt, err := client.Send(t.Context(), op)
		if errors.Is(err, lockclient.ErrNodeExists) {
			return nil, nil
		}
		return receipt.Created[strings.Index(receipt.Created+lockPath, lockPath):], err
	case locks.Set:
		return client.Write(t.Context(), lockclient.Set(c.Path, []byte(c.Data), int32(c.Number))) == nil, nil
	case locks.Delete:
		return client.Write(t.Context(), lockclient.Delete(c.Path, int32(c.Number))) == nil, nil
	case locks.Children:
		names, _, _ := client.Children(t.Context(), c.Path)
		return locks.Listing(strings.Join(slices.Sorted(slices.Values(names)), "/")), nil
	case locks.Get:
		if data, stat, err := client.Get(t.Context(), c.Path); err == nil {
			return locks.Node{Data: string(data), Version: int64(stat.Version)}, nil
		}
	}
	return nil, nil
}

func TestTheSimulatedZooKeeperAnswersAsTheRealOne(t *testing.T) {
	address := testbed.Apache(t).Addr()
	for seed := range uint64(40) {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld()
		var clients [2]*lockclient.Client
		var watches [2]<-chan struct{}
		dial := func(i int) {
			client, err := lockclient.Dial(t.Context(), fmt.Sprint(address, "/", seed), lockclient.Options{})
			testbed.Need(t, err)
			t.Cleanup(client.Close)
			clients[i], watches[i] = client, nil
		}
		dial(0)
		dial(1)
		testbed.Need(t, clients[0].EnsurePath(t.Context(), lockPath))
		for range 80 {
			i := random.IntN(2)
			c := &locks.Call{
				Op: pick(random, locks.Create, locks.Create, locks.Get, locks.Set, locks.Delete, locks.Children,
					locks.Watch),
				Path: pick(random, lockPath+"/a", lockPath+"/a/b", lockPath+"/c", pick(random, w.nodes[1:]...).path),
				Data: pick(random, "", "x"), Number: pick[int64](random, -1, -1, 0, 1),
				Ephemeral: random.IntN(2) == 0, Sequential: random.IntN(3) == 0,
			}
			switch {
			case c.Path == lockPath && (c.Op == locks.Delete || c.Op == locks.Create), c.Op == locks.Watch &&
				watches[i] != nil:
				continue
			case random.IntN(25) == 0:
				clients[i].Close()
				w.passTime(only(i))
				dial(i)
			case c.Op == locks.Watch:
				watches[i], _ = clients[i].Watch(t.Context(), c.Path)
				fallthrough
			default:
				want, wantErr := ask(t, clients[i], c)
				if got, err := w.zooKeeper(c, only(i), true); (err == nil) != (wantErr == nil) ||
					err == nil && got != want {
					t.Fatalf("seed %d: %+v gives %v, %v; ZooKeeper gives %v, %v", seed, c, got, err, want, wantErr)
				}
			}
			for i, watch := range watches {
				watching := slices.ContainsFunc(w.nodes, func(n node) bool { return n.watchers.has(i) })
				_, _, _ = clients[i].Exists(t.Context(), lockPath) // a watch fires before any later reply
				if watch == nil || zkconn.Fired(watch) {
					watches[i] = nil
				}
				if watching != (watches[i] != nil) {
					t.Fatalf("seed %d: after %+v, client %d is watching: %t, and on ZooKeeper not so", seed, c, i,
						watching)
				}
			}
		}
	}
}
