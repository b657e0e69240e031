package web_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/teller"
	"hongbao/internal/lab/replica/probe"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
	"hongbao/web/api"
)

func (b *bench) tryLater(reply rawReply, code api.Code, says string) {
	b.Helper()
	if b.refused(reply.problem, code, says); reply.status != http.StatusServiceUnavailable ||
		reply.header.Get("Retry-After") != "1" {
		b.Errorf("got %+v", reply)
	}
}

func TestPastTheWaitingLimitAReplicaShedsLoadAndRecovers(t *testing.T) {
	b := emptyBench(t, testbed.Builtin)
	r := b.addReplica(teller.Options{MaxWait: 5 * time.Minute})
	id := b.send(api.Terms{Amount: "1000000", Shares: 300_000})
	release := b.holdLock(id)
	unchecked := api.Client{URL: r.URL, Token: token} // checking so many results against the schema is slow
	var waiters sync.WaitGroup
	for from := 0; from < 200_000; from += api.MaxBatchUsers {
		waiters.Go(func() {
			if _, err := unchecked.ClaimBatch(t.Context(), id, crowd(from, api.MaxBatchUsers)); err != nil {
				t.Error(err)
			}
		})
	}
	testbed.Eventually(t, "200,000 claims wait", func() bool { return r.teller.Waiting() == 200_000 })
	b.tryLater(b.curl("POST /api/envelopes/"+id+"/claims", `{"user": "late"}`), api.Busy,
		"the limit of 200000 claims waiting")
	if view := b.view(0, id); view.Claimed != 0 {
		t.Errorf("under another's lock: %+v", view)
	}
	release()
	waiters.Wait()
	if late := b.claim(0, id, "late"); late.Outcome != envelope.Won || late.Seq != 200_001 {
		t.Errorf("afterwards: %+v", late)
	}

	// A ledger this long is also the one that the CSV sends in several stretches.
	rows := strings.Split(b.curlThrough(http.DefaultTransport, "GET /api/envelopes/"+id+"/ledger.csv", "").body, "\r\n")
	if len(rows) != 200_003 || !strings.HasPrefix(rows[100_001], "100001,") ||
		!strings.HasPrefix(rows[200_001], "200001,late,") {
		t.Errorf("the CSV has %d lines", len(rows))
	}
}

func TestAClaimThatWaitsTooLongIsBusyAndNotPaid(t *testing.T) {
	b := emptyBench(t, testbed.Builtin)
	b.addReplica(teller.Options{MaxWait: 200 * time.Millisecond})
	b.addReplica(teller.Options{})
	sent, err := b.clients[1].Create(t.Context(), api.Terms{Amount: "10", Shares: 5}, "")
	b.ok(err)
	release := b.holdLock(sent.ID)
	b.tryLater(b.curl("POST /api/envelopes/"+sent.ID+"/claims", `{"user": "u1"}`), api.Busy,
		"the limit of 200ms on waiting")
	release()
	if next := b.claim(1, sent.ID, "u2"); next.Seq != 1 || teller.DefaultMaxWait != 10*time.Second {
		t.Errorf("the next claim is %+v, and claims wait for %v by default", next, teller.DefaultMaxWait)
	}
}

// cutAtWrite lets ZooKeeper apply the replica's next write that mentions text, and then cuts the link.
func (r *replica) cutAtWrite(text string) {
	r.link.Break(probe.Break{LoseReply: true, Then: func() { r.link.Cut() }, Match: func(request probe.Request) bool {
		return request.Op == probe.OpMulti && request.Mentions(text)
	}})
}

func (r *replica) reconnect(t *testing.T) {
	r.link.Restore()
	testbed.Eventually(t, "the replica is ready", func() bool {
		_, err := r.Ready(t.Context())
		return err == nil
	})
}

func TestACutOffReplicaTellsMaybePaidFromNotPaid(t *testing.T) {
	b := emptyBench(t, testbed.Builtin)
	r := b.addReplica(teller.Options{})
	id := b.send(api.Terms{Amount: "10", Shares: 5})
	r.cutAtWrite("/fund")
	b.tryLater(b.curl("POST /api/envelopes/"+id+"/claims", `{"user": "u1"}`), api.Unknown,
		"ask again for the same user")
	for call := range b.calls(id) {
		if reply := b.curl(call, strings.Replace(bodyFor(call), "u1", "u3", 1)); call == "GET /healthz" ||
			call == "GET /metrics" {
			b.ok(reply.problem)
		} else {
			b.tryLater(reply, api.Busy, "can't reach ZooKeeper")
		}
	}
	r.reconnect(t)
	if again := b.claim(0, id, "u1"); again.Outcome != envelope.Repeat || b.view(0, id).Claimed != 1 {
		t.Errorf("asking again gave %+v, and the envelope is %+v", again, b.view(0, id))
	}
}

func TestACreateInDoubtIsSettledByItsKey(t *testing.T) {
	b := emptyBench(t, testbed.Builtin)
	r := b.addReplica(teller.Options{})
	create := func() rawReply {
		return b.curl("POST /api/envelopes", `{"amount": 1, "shares": 1}`, "Idempotency-Key: k")
	}
	r.cutAtWrite("/fund")
	b.tryLater(create(), api.Unknown, "the same Idempotency-Key")
	r.reconnect(t)
	b.created(create(), http.StatusOK)
}

func TestDamageIsNamedAndNeverPaidFrom(t *testing.T) {
	b := newBench(t)
	s, ctx := b.connect(lockclient.Options{}), t.Context()
	sound := b.send(api.Terms{Amount: "10", Shares: 5})
	for node, harm := range map[string]func(path string) lockclient.Op{
		"/fund": func(path string) lockclient.Op {
			return lockclient.Set(path, []byte("F\x01 a torn write"), lockclient.AnyVersion)
		},
		"/ledger/0": func(path string) lockclient.Op { return lockclient.Delete(path, lockclient.AnyVersion) },
		"": func(path string) lockclient.Op {
			return lockclient.Set(path, []byte(`{"v":3}`), lockclient.AnyVersion)
		},
	} {
		id := b.send(api.Terms{Amount: "1000", Shares: 2000})
		b.claimAll(1, id, crowd(1, 1000))
		path := s.EnvelopePath(id) + node
		b.ok(s.Client().Write(ctx, harm(path)))
		before := fundVersion(ctx, b, s.Client(), s.EnvelopePath(id))
		for _, call := range []string{"POST @/claims", "POST @/claims/batch", "GET @/claims", "GET @/claims?user=u1",
			"GET @/ledger.csv"} {
			reply := b.curl(strings.Replace(call, "@", "/api/envelopes/"+id, 1), bodyFor(call))
			if b.refused(reply.problem, api.Damaged,
				path+" can't be used"); reply.header.Get("Content-Disposition") != "" {
				t.Errorf("a problem would be saved as the ledger: %v", reply.header)
			}
		}
		if fundVersion(ctx, b, s.Client(), s.EnvelopePath(id)) != before {
			t.Errorf("the fund was written after damage to %s", path)
		}
	}
	if list, err := b.clients[0].Envelopes(ctx, "", 0); err != nil ||
		list.Envelopes[len(list.Envelopes)-1].ID != sound {
		t.Errorf("damaged envelopes hide the sound one: %+v, %v", list, err)
	}

	b.ok(s.Client().Write(ctx, lockclient.Delete("/hongbao/listed", lockclient.AnyVersion)))
	// The layout is made again.
	b.ok(b.curl("POST /api/envelopes", `{"amount": 1, "shares": 1, "listed": true}`).problem)
}

func fundVersion(ctx context.Context, b *bench, client *lockclient.Client, envelopePath string) int32 {
	_, stat, err := client.Get(ctx, envelopePath+"/fund")
	b.ok(err)
	return stat.Version
}

func TestPartOfALedgerCannotPassForTheWhole(t *testing.T) {
	b := newBench(t)
	id := b.send(api.Terms{Amount: "1000", Shares: 4000})
	b.claimAll(0, id, crowd(0, 3000))
	b.claimAll(0, id, crowd(3000, 1000))
	s := b.connect(lockclient.Options{})
	b.ok(s.Client().Write(t.Context(), lockclient.Delete(s.EnvelopePath(id)+"/ledger/1", lockclient.AnyVersion)))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet,
		b.clients[0].URL+"/api/envelopes/"+id+"/ledger.csv", nil)
	b.ok(err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	b.ok(err)
	defer response.Body.Close()
	if size, err := io.Copy(io.Discard, response.Body); size == 0 || err == nil {
		t.Errorf("the download ended with %v after %d bytes", err, size)
	}
}
