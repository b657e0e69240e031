package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/google/uuid"

	"hongbao/envelope"
	"hongbao/internal/cluster"
	"hongbao/loadgen"
	"hongbao/loadgen/check"
	"hongbao/loadgen/direct"
	"hongbao/lockclient"
	"hongbao/web/api"
)

// An entrant is a contender with its replicas running.
type entrant struct {
	who     contender
	rig     *rig
	fleet   *cluster.Replicas
	urls    []string
	clients api.Router
	claims  []*direct.Client // to the same replicas
}

func termsFor(shares int64) api.Terms {
	return api.Terms{Amount: api.Yuan((envelope.Cents(shares) * centsPerShare).String()), Shares: shares}
}

// open returns the id of a new envelope.
func (e *entrant) open(ctx context.Context, shares int64) (string, error) {
	switch {
	case e.who == product || e.who == viaGateway:
		created, err := e.clients[0].Create(ctx, termsFor(shares), "")
		return created.ID, err
	case shares == classroomShares:
		return string(classroomMark) + uuid.NewString()[1:], nil
	}
	return "b" + uuid.NewString()[1:], nil
}

// audit returns an error unless the store holds what the run was answered, and then removes the envelopes.
func (e *entrant) audit(ctx context.Context, s sample, ids ...string) error {
	if e.who == noStorage || e.who == noStorageLate {
		return nil
	}
	var total atomic.Int64
	err := eachOf(ctx, ids, func(ctx context.Context, i int) error {
		claims, err := e.countAndRemove(ctx, ids[i])
		total.Add(claims)
		return err
	})
	if err != nil {
		return fmt.Errorf("auditing %s: %w", e.who, err)
	}
	stored := total.Load()
	if stored < s.claims || stored > s.claims+s.inDoubt {
		return fmt.Errorf("%s answered %d claims, with %d more in flight, and stored %d", e.who, s.claims, s.inDoubt,
			stored)
	}
	return nil
}

func (e *entrant) countAndRemove(ctx context.Context, id string) (int64, error) {
	switch e.who {
	case zkLock, zkLockGated:
		// Requests that wrk dropped are still queued, and must not run on into the next contender's time.
		client := e.rig.Client
		hold, err := client.Lock(ctx, zkLockPath(id)+"/lock", lockclient.LockOptions{})
		if err != nil {
			return 0, err
		}
		_, stat, err := client.Exists(ctx, zkLockPath(id))
		if err != nil {
			return 0, err
		}
		return int64(stat.NumChildren) - 1, hold.Unlock(ctx)
	case redisLua, redisPipelined:
		fields, err := e.rig.redis.HLen(ctx, id).Result()
		return fields - 1, errors.Join(err, e.rig.redis.Del(ctx, id).Err())
	}
	ledger := loadgen.ReadLedger(ctx, e.clients, id, callTimeout)
	judgement := check.Judge(check.TermsOf(ledger.Envelope), nil, ledger)
	if judgement.Verdict != check.Pass {
		return 0, fmt.Errorf("the ledger's verdict is %s: %s%v", judgement.Verdict, judgement.Reason,
			judgement.Failures())
	}
	return judgement.LedgerClaims, e.clients[0].Delete(ctx, id)
}
