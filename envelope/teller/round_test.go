package teller_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/internal/cluster"
	"hongbao/internal/lab/replica/probe"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
)

// payMany asks, all at once, for one user's share of each envelope. The slow link makes them share rounds.
func (r *replica) payMany(all []*envelope.Terms) []chan reply {
	r.link.Slow(5 * time.Millisecond)
	answers := make([]chan reply, len(all))
	for i, terms := range all {
		answers[i] = make(chan reply, 1)
		go func() {
			results := []envelope.Result{{Claim: envelope.Claim{User: "ann"}}}
			answers[i] <- reply{results, r.Pay(r.scene.ctx, terms, results)}
		}()
	}
	return answers
}

func TestRoundsPayTheOtherEnvelopesOnceBesideALockedOneADamagedOneAndACut(t *testing.T) {
	t.Parallel()
	const envelopes, locked, damaged, steps = 60, 20, 40, 10
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		cases := map[string]func(*testing.T){}
		for step := range steps + 1 { // the last has no cut
			cases[fmt.Sprint(step)] = func(t *testing.T) {
				s := newScene(t, z, 10)
				s.skipsQueue = true
				all := make([]*envelope.Terms, envelopes)
				for i := range all {
					terms, _, err := s.witness.Create(s.ctx, *s.terms, "")
					s.ok(err)
					all[i] = terms
				}
				s.terms = all[locked]
				unblock := s.block()
				fund := s.witness.EnvelopePath(all[damaged].ID) + "/fund"
				s.ok(s.witness.Client().Write(s.ctx, lockclient.Set(fund, []byte("?"), lockclient.AnyVersion)))

				r, commits := s.replica("r1"), new(atomic.Int32)
				r.link.Break(probe.Break{Skip: step / 2, LoseReply: step%2 == 0, Match: func(q probe.Request) bool {
					return isUnqueued(q) && commits.Add(1) > 0 && step < steps
				}})
				answers := r.payMany(all)
				for i, terms := range all {
					if i == locked {
						continue
					}
					answer := receive(s, "an answer", answers[i])
					if _, named := errors.AsType[*store.DamagedError](answer.err); named && i == damaged {
						continue
					}
					s.ok(answer.err)
					snapshot, err := s.witness.Snapshot(s.ctx, terms)
					s.ok(err)
					if told := answer.results[0].Cents; snapshot.Claimed != 1 || snapshot.PaidCents != told {
						s.Errorf("envelope %d told %s, and paid %s in %d claims", i, told, snapshot.PaidCents,
							snapshot.Claimed)
					}
				}
				if s.fund().Claimed > 0 || step == steps && commits.Load() > envelopes/2 {
					s.Errorf("the locked envelope paid %d claims; the rest took %d writes", s.fund().Claimed,
						commits.Load())
				}
				unblock()
				s.hears(envelope.Won, answers[locked])
			}
		}
		together(t, cases)
	})
}
