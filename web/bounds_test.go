package web_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"hongbao/envelope"
	"hongbao/envelope/teller"
	"hongbao/internal/cluster"
	"hongbao/internal/lab/replica/probe"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
	"hongbao/web/api"
)

func longUsers(from, count int) (batch api.BatchRequest) {
	for i := range count {
		batch.Users = append(batch.Users, fmt.Sprintf("%064d", from+i))
	}
	return batch
}

func TestAFullStoreRefusesGrowthAndStillReadsAndDeletes(t *testing.T) {
	b, ctx := emptyBench(t, testbed.Builtin), t.Context()
	b.budget = 1_000_000
	b.addReplica(teller.Options{})
	b.addReplica(teller.Options{})
	kept, err := b.clients[0].Create(ctx, api.Terms{Amount: "1", Shares: 10}, "key")
	b.ok(err)
	id, paid := b.send(api.Terms{Amount: "1000000", Shares: envelope.MaxShares}), 0
	for ; err == nil; paid += 500 {
		_, err = b.clients[0].ClaimBatch(ctx, id, longUsers(paid, 500))
	}
	b.refused(err, api.Full, "--store-budget (507")
	const bytesPerClaim = 68
	if claimed := b.view(1, id).Claimed; claimed != int64(paid-500) ||
		claimed*bytesPerClaim/100_000 != 10 && claimed*bytesPerClaim/100_000 != 9 {
		t.Errorf("%d claims were paid, and %d answered", claimed, paid-500)
	}

	for i, client := range b.clients {
		_, err = client.Create(ctx, api.Terms{Amount: "1", Shares: 1}, "")
		b.refused(err, api.Full, "the store is full")
		_, err = client.Claim(ctx, kept.ID, api.ClaimRequest{User: "new"})
		b.refused(err, api.Full, "the store is full")
		again, err := client.Create(ctx, api.Terms{Amount: "1", Shares: 10}, "key")
		if repeat := b.claim(i, id, longUsers(7, 1).Users[0]); err != nil || again.ID != kept.ID ||
			repeat.Outcome != envelope.Repeat {
			t.Errorf("what takes no room gave %+v, %v and %+v", again, err, repeat)
		}
	}
	var deletes errgroup.Group
	for i := range 4 {
		deletes.Go(func() error { return b.clients[i%2].Delete(ctx, id) })
	}
	if err := deletes.Wait(); err != nil && api.CodeOf(err) != api.NotFound {
		t.Fatal(err)
	}
	if won := b.claim(0, kept.ID, "new"); won.Outcome != envelope.Won {
		t.Errorf("after a delete: %+v", won)
	}

	id, again := b.send(api.Terms{Amount: "1000000", Shares: envelope.MaxShares}), 0
	for err = nil; err == nil; again += 500 {
		_, err = b.clients[0].ClaimBatch(ctx, id, longUsers(again, 500))
	}
	if again > paid*11/10 {
		t.Errorf("deletes that overlapped made room for %d claims, where there were %d", again, paid)
	}
}

func TestWhatNobodyCountedIsFoundByACensus(t *testing.T) {
	b := newBench(t)
	id := b.send(api.Terms{Amount: "1000", Shares: 20_000})
	b.claimAll(0, id, longUsers(0, 5000))
	b.budget = 300_000
	late := b.addReplica(teller.Options{})
	testbed.Eventually(t, "the claims are counted", func() bool { return late.store.CheckRoom(t.Context()) != nil })
	b.ok(late.store.Client().Write(t.Context(), lockclient.Delete("/hongbao/usage", lockclient.AnyVersion)))
	b.ok(late.store.CheckRoom(t.Context()))
	testbed.Eventually(t, "they are counted again", func() bool { return late.store.CheckRoom(t.Context()) != nil })
}

func TestAnEnvelopeWithDamagedTermsCanBeDeleted(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	terms := api.Terms{Amount: "10", Shares: 5, Listed: true, Temporary: true}
	sent, err := b.clients[0].Create(ctx, terms, "key")
	b.ok(err)
	s := b.connect(lockclient.Options{})
	b.ok(s.Client().Write(ctx, lockclient.Set(s.EnvelopePath(sent.ID), []byte("torn"), lockclient.AnyVersion)))
	b.ok(b.clients[1].Delete(ctx, sent.ID))
	for _, node := range []string{"envelopes", "listed", "keys", "temporary"} {
		if left, _, err := s.Client().Children(ctx, "/hongbao/"+node); err != nil || len(left) > 0 {
			t.Errorf("%s has %v, %v", node, left, err)
		}
	}
}

func TestAListCostsItsPageAndNotTheStore(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	r := b.addReplica(teller.Options{})
	var ids []string
	send := func(count int) {
		for range count {
			ids = append(ids, b.send(api.Terms{Amount: "1", Shares: 1, Listed: true}))
		}
	}
	var requests, listings atomic.Int64
	r.link.Break(probe.Break{Match: func(request probe.Request) bool {
		if requests.Add(1); request.Op == probe.OpChildren && !request.Mentions("/recent") {
			listings.Add(1)
		}
		return false
	}})
	expect := func(when string, mostRequests, wantListings int64) {
		t.Helper()
		requests.Store(0)
		listings.Store(0)
		list, err := r.Envelopes(ctx, "", 3)
		b.ok(err)
		want := slices.Clone(ids[len(ids)-3:])
		slices.Reverse(want)
		if !slices.EqualFunc(list.Envelopes, want, func(e api.Envelope, id string) bool { return e.ID == id }) ||
			list.Next != want[2] {
			t.Errorf("%s, the list is %+v, want %v", when, list, want)
		}
		if requests.Load() > mostRequests || listings.Load() != wantListings {
			t.Errorf("%s, it took %d requests, of which %d listed every envelope", when, requests.Load(),
				listings.Load())
		}
	}
	send(200)
	expect("at first", 12, 1)
	expect("with nothing new", 10, 0)
	send(5)
	expect("after some creates", 11, 0)
	b.ok(b.clients[0].Delete(ctx, ids[len(ids)-1]))
	ids = ids[:len(ids)-1]
	expect("after a delete", 14, 0)
	expect("once that is known", 10, 0)

	send(1)
	notes, _, err := r.store.Client().Children(ctx, "/hongbao/recent")
	b.ok(err)
	for _, note := range notes {
		b.ok(r.store.Client().Write(ctx, lockclient.Delete("/hongbao/recent/"+note, lockclient.AnyVersion)))
	}
	expect("after a create that left no note", 13, 1)
}

func TestReadersWhoTakeNothingHoldUpNeitherClaimsNorOthers(t *testing.T) {
	b := emptyBench(t, testbed.Builtin)
	r := b.addReplica(teller.Options{})
	id := b.send(api.Terms{Amount: "1000", Shares: 20_000})
	b.claimAll(0, id, longUsers(0, 5000))
	b.claimAll(0, id, longUsers(5000, 5000))
	var reads atomic.Int64
	r.link.Break(probe.Break{Match: func(request probe.Request) bool {
		if request.Mentions("/ledger/0") {
			reads.Add(1)
		}
		return false
	}})
	const readers, each = 200, 8 // so many replies are more than a socket's buffers take
	for range readers {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.URL, "http://"))
		b.ok(err)
		defer conn.Close()
		fmt.Fprint(conn,
			strings.Repeat("GET /api/envelopes/"+id+"/claims?limit=10000 HTTP/1.1\r\nHost: x\r\n\r\n", each))
	}
	testbed.Eventually(t, "they are being served", func() bool { return reads.Load() >= 20 })
	guest := api.Client{URL: r.URL}
	if _, err := guest.Claims(t.Context(), id, "", 0); err != nil || b.claim(0, id, "u").Outcome != envelope.Won {
		t.Errorf("a short read gave %v", err)
	}
	if page, err := (&api.Client{URL: r.URL, Token: token}).Claims(t.Context(), id, "",
		10_000); len(page.Claims) != 10_000 {
		t.Errorf("the operator read %d rows, %v", len(page.Claims), err)
	}
}

func TestSmallRepliesPassTheLargeOnesThatNobodyTakes(t *testing.T) {
	b := emptyBench(t, testbed.Builtin)
	b.smallBuffers = true
	r := b.addReplica(teller.Options{})
	id := b.send(api.Terms{Amount: "1000", Shares: 200})
	guest := api.Client{URL: r.URL}
	for _, user := range crowd(0, 100).Users {
		_, err := guest.Claim(t.Context(), id, api.ClaimRequest{User: user, Name: strings.Repeat("👨‍👩‍👧‍👦", 32)})
		b.ok(err)
	}
	for range 300 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.URL, "http://"))
		b.ok(err)
		defer conn.Close()
		b.ok(conn.(*net.TCPConn).SetReadBuffer(4096))
		fmt.Fprint(conn, strings.Repeat("GET /api/envelopes/"+id+"/claims HTTP/1.1\r\nHost: x\r\n\r\n", 3))
	}
	var err error
	testbed.Eventually(t, "large replies are refused", func() bool {
		_, err = guest.Claims(t.Context(), id, "", 0)
		return err != nil
	})
	b.refused(err, api.Busy, "slow readers")
	if _, err := guest.Envelope(t.Context(), id); err != nil {
		t.Errorf("a small read gave %v", err)
	}
}

func TestAPageOfVeryLongNamesEndsEarlyAndGoesOn(t *testing.T) {
	b := emptyBench(t, testbed.Builtin)
	r := b.addReplica(teller.Options{})
	id := b.send(api.Terms{Amount: "1000", Shares: 3000})
	terms, err := r.teller.Terms(t.Context(), id)
	b.ok(err)
	for users := range slices.Chunk(crowd(0, 3000).Users, 300) {
		results := make([]envelope.Result, len(users))
		for i, user := range users {
			results[i].User, results[i].Name = user, strings.Repeat("👨‍👩‍👧‍👦", envelope.MaxNameChars)
		}
		b.ok(r.teller.Pay(t.Context(), terms, results))
	}
	first, err := r.Claims(t.Context(), id, "", 3000)
	b.ok(err)
	rest, err := r.Claims(t.Context(), id, first.Next, 3000)
	if err != nil || first.Next == "" || rest.Next != "" || len(first.Claims)+len(rest.Claims) != 3000 {
		t.Errorf("got %d rows and then %d, %v", len(first.Claims), len(rest.Claims), err)
	}
}

func TestABatchThatTheServerWillNeverTakeNamesTheSetting(t *testing.T) {
	b := emptyBench(t, func(t testing.TB) *cluster.ZooKeeper {
		return testbed.ZooKeeper(t, cluster.ZooKeeperOptions{
			Kind: cluster.Apache, JavaFlags: []string{"-Djute.maxbuffer=131072"},
		})
	})
	r := b.addReplica(teller.Options{})
	id := b.send(api.Terms{Amount: "1000", Shares: 20_000})
	var writes atomic.Int64
	r.link.Break(probe.Break{Match: func(request probe.Request) bool {
		if len(request.Body) > 131072 {
			writes.Add(1)
		}
		return false
	}})
	_, err := r.ClaimBatch(t.Context(), id, longUsers(0, 5000))
	if b.refused(err, api.TooLarge, "jute.maxbuffer"); writes.Load() > 3 || b.view(0, id).Claimed != 0 {
		t.Errorf("it was written %d times, and the envelope is %+v", writes.Load(), b.view(0, id))
	}

	// Together these are too large as well, but smaller turns pay them.
	release := b.holdLock(id)
	var batches errgroup.Group
	for i := range 8 {
		batches.Go(func() error { _, err := r.ClaimBatch(t.Context(), id, longUsers(i*1000, 1000)); return err })
	}
	testbed.Eventually(t, "they all wait", func() bool { return r.teller.Waiting() == 8000 })
	release()
	b.ok(batches.Wait())
	b.ok(r.Delete(t.Context(), id))
}

func TestAHardQuotaIsRefusedByNameAndAtOnce(t *testing.T) {
	b := emptyBench(t, func(t testing.TB) *cluster.ZooKeeper {
		return testbed.ZooKeeper(t, cluster.ZooKeeperOptions{
			Kind: cluster.Apache, ExtraConfig: []string{"enforceQuota=true"},
		})
	})
	r, ctx := b.addReplica(teller.Options{}), t.Context()
	id := b.send(api.Terms{Amount: "10", Shares: 5})
	b.claim(0, id, "early")
	testbed.SetHardQuota(t, b.zk, "/hongbao", 1)
	var writes atomic.Int64
	r.link.Break(probe.Break{Match: func(request probe.Request) bool {
		if request.Mentions("-lock-") {
			writes.Add(1)
		}
		return false
	}})
	_, err := r.Claim(ctx, id, api.ClaimRequest{User: "late"})
	if b.refused(err, api.Full, "QuotaExceeded"); writes.Load() > 2 ||
		!strings.Contains(r.log.String(), "QuotaExceeded") {
		t.Errorf("it took %d writes, and logged %q", writes.Load(), &r.log)
	}
	_, err = r.Create(ctx, api.Terms{Amount: "10", Shares: 5}, "")
	b.refused(err, api.Full, "QuotaExceeded")
	if again := b.claim(0, id, "early"); again.Outcome != envelope.Repeat || b.view(0, id).Claimed != 1 {
		t.Errorf("an earlier winner heard %+v", again)
	}
	b.ok(r.Delete(ctx, id))
}
