package teller_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/envelope/teller"
	"hongbao/internal/cluster"
	"hongbao/internal/lab/replica/probe"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
)

func sameSlot(a, b string) bool { return envelope.SlotOf(a) == envelope.SlotOf(b) }

func slotMate(user string) string {
	for i := 0; ; i++ {
		if mate := fmt.Sprint("mate", i); sameSlot(mate, user) {
			return mate
		}
	}
}

func isPageRead(r probe.Request) bool { return r.Op == probe.OpGet && r.Mentions("/ledger/") }

func TestANewSlotFindsItsUserInATailThatOthersHaveIndexed(t *testing.T) {
	t.Parallel()
	if sameSlot("ann", "bo") {
		t.Fatal("the two users must be in different slots")
	}
	for _, shares := range []int64{5, 2} { // open, and drained
		s := newScene(t, testbed.Builtin(t), shares)
		r1, r2 := s.replica("r1"), s.replica("r2")
		r1.expect(envelope.Won, "ann")
		r2.expect(envelope.Won, "bo") // r2 has now read past ann's claim, for bo's slot only
		r2.expect(envelope.Repeat, "ann")
		s.judge()
	}
}

func TestASlotFindsWhatWasPaidInATailThatHasSinceBeenSealed(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 500)
	r1, r2 := s.replica("r1"), s.replica("r2")
	r1.expect(envelope.Won, "ann")
	r2.expect(envelope.Won, slotMate("ann"))
	r2.expect(envelope.Won, crowd("user", usersPerPage)...)
	if pages := s.fund().Tail.Number; pages != 1 {
		t.Fatalf("the ledger has %d sealed pages, want 1", pages)
	}
	r1.expect(envelope.Repeat, "ann", slotMate("ann"))
	s.judge()
}

func TestABatchPaysEachOfItsUsersOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 3)
	s.replica("r1").pay("ann")
	var heard []string
	for _, result := range s.replica("r2").pay("bo", "ann", "bo", "cy", "di", "cy", "di", "ann") {
		heard = append(heard, fmt.Sprint(result.User, " ", result.Outcome, " ", result.Seq))
	}
	want := []string{"bo won 2", "ann repeat 1", "bo repeat 2", "cy won 3", "di empty 0", "cy repeat 3", "di empty 0",
		"ann repeat 1"}
	if !slices.Equal(heard, want) {
		t.Errorf("heard %q, want %q", heard, want)
	}
	s.judge()
}

func TestTellersAgreeOnRandomBatchesAndLookUps(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		s, random := newScene(t, z, 1500), rand.New(rand.NewPCG(1, 2))
		replicas := []*replica{s.replica("r1"), s.replica("r2"), s.replica("r3")}
		users, paid := crowd("user", 3000), map[string]int64{}
		for range 250 {
			batch := make([]string, 1+random.IntN(1<<random.IntN(8)))
			for i := range batch {
				batch[i] = users[random.IntN(len(users))]
			}
			for _, result := range replicas[random.IntN(3)].pay(batch...) {
				paid[result.User] = result.Seq
			}
			user := []string{batch[0], users[random.IntN(len(users))]}[random.IntN(2)]
			claim, err := replicas[random.IntN(3)].find(s.terms, user)
			s.ok(err)
			if (claim == nil) != (paid[user] == 0) || (claim != nil && claim.Seq != paid[user]) {
				t.Fatalf("found %+v for %s, who was told seq %d", claim, user, paid[user])
			}
		}
		if fund := s.fund(); fund.State() != envelope.Drained {
			t.Errorf("only %d claims were paid, so nobody heard empty", fund.Claimed)
		}
		s.judge()
	})
}

func TestAColdSlotLoadsWhileOthersArePaid(t *testing.T) {
	t.Parallel()
	const pages = 400
	s := newScene(t, testbed.Builtin(t), 100_000)
	warm, cold := s.replica("warm"), s.replica("cold")
	var veteran string
	for page := range pages {
		users := slices.DeleteFunc(crowd(fmt.Sprint("page", page), usersPerPage), func(user string) bool {
			return sameSlot(user, "ann")
		})
		veteran = warm.pay(users...)[0].User
	}

	// The scan crawls until ann is paid, and counts how far it has come by then.
	var read, readBeforeCommit atomic.Int32
	cold.onRequest(func(r probe.Request) {
		if isPageRead(r) {
			read.Add(1)
		} else if isCommit(r) {
			readBeforeCommit.CompareAndSwap(0, read.Load())
		}
	})
	speedUp := cold.link.Slow(10 * time.Millisecond)
	latecomer := slotMate(veteran)
	loading := cold.begin(s.ctx, veteran, latecomer)
	testbed.Eventually(t, "the scan begins", func() bool { return read.Load() > 0 })
	warm.expect(envelope.Won, latecomer) // past the end of that scan
	cold.expect(envelope.Won, "ann")
	speedUp()
	s.hears(envelope.Repeat, loading)
	if before, all := readBeforeCommit.Load(), read.Load(); before >= pages || all < pages || all > pages+2 {
		t.Errorf("of %d pages, %d were read before another slot was paid, and %d in all", pages, before, all)
	}
	s.judge()
}

func TestRoutedClaimsReadNoPages(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 5000)
	replicas := []*replica{s.replica("r1"), s.replica("r2")}
	var read atomic.Int32
	for _, r := range replicas {
		r.onRequest(func(request probe.Request) {
			if isPageRead(request) {
				read.Add(1)
			}
		})
	}
	for round := range 10 {
		for i, r := range replicas {
			// The first round is large enough to name nearly every slot.
			users := crowd(fmt.Sprint("round", round), 3*usersPerPage)
			if round == 0 {
				users = crowd("first", 2500)
			}
			r.expect(envelope.Won, slices.DeleteFunc(users, func(user string) bool {
				return envelope.SlotOf(user)%2 != i
			})...)
		}
	}
	if pages := s.fund().Tail.Number; pages < 20 || read.Load() != 0 {
		t.Errorf("%d pages were sealed and %d read", pages, read.Load())
	}
	s.judge()
}

func TestADamagedPageIsNamedAndNeverPaidFrom(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 500)
	users := crowd("user", usersPerPage)
	s.replica("r1").pay(users...)
	page := s.witness.EnvelopePath(s.terms.ID) + "/ledger/0"
	data, _, err := s.witness.Client().Get(s.ctx, page)
	s.ok(err)
	data[len(data)/2] ^= 1
	s.ok(s.witness.Client().Write(s.ctx, lockclient.Set(page, data, lockclient.AnyVersion)))

	err = s.replica("r2").ask(s.ctx, users...).err
	if damaged, _ := errors.AsType[*store.DamagedError](err); damaged == nil || damaged.Path != page ||
		s.fund().Claimed != usersPerPage {
		t.Errorf("the error is %v, and the ledger has %d claims", err, s.fund().Claimed)
	}
}

// It is not parallel, since it counts the goroutines of the whole process.
func TestAnIdleEnvelopeIsForgottenWithItsGoroutines(t *testing.T) {
	s := newScene(t, testbed.Builtin(t), 5)
	r := s.replicaWith("r1", teller.Options{IdleAfter: 20 * time.Millisecond})
	s.ok(r.client.Barrier(s.ctx)) // the connection's own goroutines have started
	s.awaitQueue()
	before := goleak.IgnoreCurrent()
	for _, want := range []envelope.Outcome{envelope.Won, envelope.Repeat} {
		r.expect(want, "ann")
		testbed.Eventually(t, "the envelope is forgotten", func() bool { return r.Envelopes() == 0 })
		s.awaitQueue()
		goleak.VerifyNone(t, before)
	}
	s.judge()
}

func TestADeletedEnvelopeIsNotAnsweredFromMemory(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		s := newScene(t, z, 1)
		winner, loser, holder, away := s.replica("winner"), s.replica("loser"), s.replica("holder"), s.replica("away")
		turn, release := holder.stopped(s.ctx, teller.BeforeCommit, "cy")
		winner.expect(envelope.Won, "ann")
		loser.expect(envelope.Empty, "bo")
		away.expect(envelope.Repeat, "ann")
		away.link.Cut()
		s.ok(s.witness.Delete(s.ctx, s.terms.ID))
		away.link.Restore()
		release()

		s.ok(away.client.Barrier(s.ctx)) // it has reconnected, and sent its watches again
		s.is(receive(s, "the holder's answer", turn).err, store.ErrNotFound)
		for r, user := range map[*replica]string{winner: "ann", loser: "bo", away: "ann"} {
			s.ok(r.client.Barrier(s.ctx)) // the news of the delete comes before this reply
			s.is(r.ask(s.ctx, user).err, store.ErrNotFound)
			testbed.Eventually(t, "the envelope is forgotten", func() bool { return r.Envelopes() == 0 })
		}
		if exists, _, err := s.witness.Client().Exists(s.ctx, s.witness.EnvelopePath(s.terms.ID)); exists ||
			err != nil {
			t.Errorf("a teller brought the envelope's node back (%v)", err)
		}
	})
}

func TestAnIndexOutlivesABrokenConnectionThatChangedNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 10_000)
	r := s.replica("r1")
	const pages = 20
	for page := range pages {
		r.pay(crowd(fmt.Sprint("p", page), usersPerPage)...)
	}
	var reads atomic.Int64
	r.onRequest(func(request probe.Request) {
		if request.Op == probe.OpGet && request.Mentions("/ledger/") {
			reads.Add(1)
		}
	})
	r.client.EndSession()
	r.expect(envelope.Repeat, crowd("p3", usersPerPage)...)
	if reads.Load() == 0 || reads.Load() > 3 {
		t.Errorf("%d of %d pages were read, where one vouches for all", reads.Load(), pages)
	}
	s.judge()
}

func TestAskingAboutEveryEnvelopeFillsNoReplica(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 10)
	r := s.replicaWith("r1", teller.Options{IdleAfter: time.Hour})
	for range 16_500 {
		terms, _, err := s.witness.Create(s.ctx, *s.terms, "")
		s.ok(err)
		_, err = r.find(terms, "ann")
		s.ok(err)
	}
	testbed.Eventually(t, "idle envelopes are forgotten", func() bool { return r.Envelopes() < 1000 })
}
