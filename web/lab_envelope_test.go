package web_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"hongbao/envelope"
	"hongbao/internal/cluster"
	"hongbao/internal/lab/labapi"
	"hongbao/internal/lab/replica/probe"
	"hongbao/internal/testbed"
	"hongbao/web/api"
)

func TestEveryReadWorksOnATeachingEnvelope(t *testing.T) {
	b := newLabBench(t, cluster.ReplicaOptions{})
	users := []string{"..", "a/b", "😀", "=1+1", "%2E%2E", "."}
	id := b.send(api.Terms{Amount: "60", Shares: int64(len(users)), Strategy: " ZK-Fenced "})
	var told []api.Claim
	for i, user := range users {
		won, again := b.claim(i%2, id, user), b.claim((i+1)%2, id, user)
		if won.Outcome != envelope.Won || again.Outcome != envelope.Repeat || again.Claim != won.Claim {
			t.Fatalf("%q heard %+v and then %+v", user, won, again)
		}
		told = append(told, won.Claim)
	}
	late, err := b.clients[0].ClaimBatch(t.Context(), id, api.BatchRequest{Users: []string{"late", ".."}})
	if err != nil || late[0].Outcome != envelope.Empty || late[1].Outcome != envelope.Repeat {
		t.Fatalf("a late batch heard %+v, %v", late, err)
	}

	first, err := b.clients[1].Claims(t.Context(), id, "", 4)
	b.ok(err)
	rest, err := b.clients[0].Claims(t.Context(), id, first.Next, 4)
	b.ok(err)
	own, err := b.clients[0].ClaimsOf(t.Context(), id, "a/b")
	b.ok(err)
	if listed := append(first.Claims, rest.Claims...); !slices.Equal(listed, told) || rest.Next != "" ||
		!slices.Equal(own, told[1:2]) {
		t.Fatalf("listed %+v and found %+v; told %+v", listed, own, told)
	}
	view, err := b.clients[1].Envelope(t.Context(), id)
	best := slices.MaxFunc(told, func(a, b api.Claim) int { return int(a.Cents - b.Cents) })
	if err != nil || view.State != envelope.Drained || view.PaidCents != 6000 || *view.BestLuck != best {
		t.Fatalf("the envelope is %+v, %v", view, err)
	}
	tree, err := b.lab(0).Nodes(t.Context(), id)
	if err != nil || !strings.Contains(tree.Children[0].Data, `"remaining_cents":0`) ||
		len(tree.Children[1].Children) != len(users) {
		t.Fatalf("the tree is %+v, %v", tree, err)
	}
}

func TestATeachingEnvelopeExpires(t *testing.T) {
	b := newLabBench(t, cluster.ReplicaOptions{})
	id := b.send(api.Terms{Amount: "10", Shares: 5, Strategy: "cas", TTLSeconds: new(int64(1))})
	early := b.claim(0, id, "early") // on a slow machine, even this one is too late
	var view api.Envelope
	testbed.Eventually(t, "it expires", func() bool {
		view, _ = b.clients[1].Envelope(t.Context(), id)
		return view.State == envelope.Expired
	})
	if late := b.claim(1, id, "late"); late.Outcome != envelope.TooLate || view.RefundedCents != 1000-early.Cents {
		t.Fatalf("a latecomer heard %s, and %s was refunded after %s", late.Outcome, view.RefundedCents, early.Cents)
	}
}

func TestDeletingATeachingEnvelopeRemovesItsKeys(t *testing.T) {
	server, err := cluster.StartRedis(t.Context(), cluster.RedisOptions{Kind: cluster.Builtin})
	testbed.Need(t, err)
	t.Cleanup(server.Stop)
	b := newLabBench(t, cluster.ReplicaOptions{Redis: server.Addr()})
	keys := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer func() { _ = keys.Close() }()
	id := b.send(api.Terms{Amount: "10", Shares: 5, Strategy: "redis-fenced"})
	b.claim(0, id, "u")
	if len(keys.Keys(t.Context(), "*").Val()) == 0 {
		t.Fatal("the lock left no key to remove")
	}
	b.ok(b.clients[1].Delete(t.Context(), id))
	testbed.Eventually(t, "Redis is empty", func() bool { return len(keys.Keys(t.Context(), "*").Val()) == 0 })
	_, err = b.clients[0].Claim(t.Context(), id, api.ClaimRequest{User: "v"})
	b.refused(err, api.NotFound, "no envelope")
}

func TestTheTreeShowsABatchedFundInWordsAndNoPassphrase(t *testing.T) {
	b := newLabBench(t, cluster.ReplicaOptions{})
	tree, err := b.lab(0).Nodes(t.Context(), b.send(api.Terms{Amount: "10", Shares: 5, Passphrase: "open"}))
	if shown := fmt.Sprint(tree); err != nil || !strings.Contains(shown, "remaining 10.00") ||
		strings.Contains(shown, "passphrase") {
		t.Fatalf("the tree is %s, %v", shown, err)
	}
}

// holdAt has the first replica stop in a probed envelope, holding its lock.
func (b *labBench) holdAt(id string) {
	_, err := b.lab(0).Probe(b.Context(), id, nil)
	b.ok(err)
	b.ok(b.lab(0).Cue(b.Context(), id, labapi.Cue{Do: labapi.DoStop, Stop: &probe.Stop{At: probe.Read}}))
	go func() {
		_, _ = (&api.Client{URL: b.clients[0].URL}).Claim(b.Context(), id, api.ClaimRequest{User: "holder"})
	}()
	testbed.Eventually(b.T, "the holder stops", func() bool {
		list, _ := b.lab(0).Events(b.Context(), id, 0, true)
		return slices.ContainsFunc(list.Events, func(e probe.Event) bool { return e.Kind == probe.Stopped })
	})
}

// A lesson crashes only its own envelope's payer. This shows that a store can't tell that from the real thing.
func TestACuedCrashLeavesTheStoresAsSIGKILLDoes(t *testing.T) {
	for name, crash := range map[string]func(b *labBench, ids ...string){
		"SIGKILL": func(b *labBench, _ ...string) { _ = b.replicas.Kill(0) },
		"cue": func(b *labBench, ids ...string) {
			for _, id := range ids {
				b.ok(b.lab(0).Cue(b.Context(), id, labapi.Cue{Do: labapi.DoCrash}))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newLabBench(t, cluster.ReplicaOptions{})
			persistent := b.send(api.Terms{Amount: "10", Shares: 5, Strategy: "zk-persistent"})
			queued := b.send(api.Terms{Amount: "10", Shares: 5, Strategy: "zk-queue"})
			b.holdAt(persistent)
			b.holdAt(queued)
			crashed := time.Now()
			crash(b, persistent, queued)

			// A session that had been closed in good order would free the lock at once.
			if next := b.claim(1, queued, "next"); next.Seq != 1 || time.Since(crashed) < 500*time.Millisecond {
				t.Fatalf("the next user got %+v after %s", next, time.Since(crashed))
			}
			tree, err := b.lab(1).Nodes(t.Context(), persistent)
			if err != nil || len(tree.Children[1].Children) != 0 || len(tree.Children[2].Children) != 1 {
				t.Fatalf("want no claim, and the lock's node still there: %+v, %v", tree, err)
			}
		})
	}
}
