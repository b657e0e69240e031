package main

import (
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"hongbao/envelope"
	"hongbao/internal/testbed"
)

// A peer that skipped part of the job would not be a fair one to measure against.
func TestPeersThatStoreDoTheWholeJob(t *testing.T) {
	peers := map[contender]func(*testing.T) (peer, error){
		zkLock:      func(t *testing.T) (peer, error) { return newZKLockPeer(testbed.Apache(t).Addr(), "r1", false) },
		zkLockGated: func(t *testing.T) (peer, error) { return newZKLockPeer(testbed.Apache(t).Addr(), "r1", true) },
		redisLua: func(t *testing.T) (peer, error) {
			return newRedisPeer(t.Context(), testbed.Redis(t).Addr(), "r1", false)
		},
		redisPipelined: func(t *testing.T) (peer, error) {
			return newRedisPeer(t.Context(), testbed.Redis(t).Addr(), "r1", true)
		},
	}
	for who, start := range peers {
		t.Run(string(who), func(t *testing.T) {
			peer, err := start(t)
			if err != nil {
				t.Fatal(err)
			}
			terms, _ := peerTeller{}.Terms(t.Context(), string(classroomMark))
			const users = classroomShares + 5
			answers := make([][]envelope.Result, users)
			var group errgroup.Group
			for i := range answers {
				asker := envelope.Result{Claim: envelope.Claim{User: "u" + strconv.Itoa(i)}}
				answers[i] = []envelope.Result{asker, asker}
				group.Go(func() error { return peer.Pay(t.Context(), terms, answers[i]) })
			}
			if err := group.Wait(); err != nil {
				t.Fatal(err)
			}
			var paid envelope.Cents
			outcomes := map[[2]envelope.Outcome]int{}
			for _, pair := range answers {
				if pair[0].Claim != pair[1].Claim {
					t.Errorf("asking twice gave %+v", pair)
				}
				paid += pair[0].Cents
				outcomes[[2]envelope.Outcome{pair[0].Outcome, pair[1].Outcome}]++
			}
			winners, late := outcomes[[2]envelope.Outcome{envelope.Won, envelope.Repeat}],
				outcomes[[2]envelope.Outcome{envelope.Empty, envelope.Empty}]
			if paid != terms.TotalCents || winners != classroomShares || late != users-classroomShares {
				t.Errorf("paid %s of %s, with outcomes %v", paid, terms.TotalCents, outcomes)
			}
		})
	}
}
