package main

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/envelope/teller"
)

// zkLockPeer is the textbook recipe: zk.Lock, read the fund, write the fund and a
// node for the claim, unlock.
type zkLockPeer struct {
	conn    *zk.Conn
	replica string
	// gates, unless it is nil, lets one request per envelope contend at a time. The recipe
	// as usually written has none, so each hand-over lists a node for every request in flight.
	gates *sync.Map
}

var acl = zk.WorldACL(zk.PermAll)

func zkLockPath(id string) string { return "/bench-" + id }

func newZKLockPeer(address, replica string, gated bool) (*zkLockPeer, error) {
	conn, _, err := zk.Connect(strings.Split(address, ","), 10*time.Second, zk.WithLogInfo(false))
	peer := &zkLockPeer{conn: conn, replica: replica}
	if gated {
		peer.gates = new(sync.Map)
	}
	return peer, err
}

func (p *zkLockPeer) Pay(ctx context.Context, terms *envelope.Terms, results []envelope.Result) error {
	if p.gates != nil {
		value, _ := p.gates.LoadOrStore(terms.ID, make(chan struct{}, 1))
		gate := value.(chan struct{})
		select {
		case gate <- struct{}{}:
			defer func() { <-gate }()
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", teller.ErrBusy, ctx.Err())
		}
	}
	random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	for i := range results {
		lock := zk.NewLock(p.conn, zkLockPath(terms.ID)+"/lock", acl)
		if err := lock.Lock(); err != nil {
			return err
		}
		if err := errors.Join(p.payOne(terms, random, &results[i]), lock.Unlock()); err != nil {
			return err
		}
	}
	return nil
}

// payOne writes first and lets the claim's node refuse a repeat, which saves a read.
func (p *zkLockPeer) payOne(terms *envelope.Terms, random *rand.Rand, result *envelope.Result) error {
	fundPath := zkLockPath(terms.ID)
	claimPath := fundPath + "/u" + hex.EncodeToString([]byte(result.User))
	data, _, err := p.conn.Get(fundPath)
	fund := envelope.NewFund(terms)
	if err == nil && len(data) > 0 {
		err = json.Unmarshal(data, &fund)
	}
	if err != nil {
		return err
	}
	if fund.State() == envelope.Open {
		result.Outcome, result.Replica, result.AtMillis = envelope.Won, p.replica, time.Now().UnixMilli()
		fund.Pay(terms, random, &result.Claim)
		if data, err = json.Marshal(fund); err != nil {
			return err
		}
		_, err = p.conn.Multi(
			&zk.SetDataRequest{Path: fundPath, Data: data, Version: -1},
			&zk.CreateRequest{Path: claimPath, Data: store.AppendClaim(nil, &result.Claim), Acl: acl})
		if !errors.Is(err, zk.ErrNodeExists) {
			return err
		}
	}
	if data, _, err = p.conn.Get(claimPath); errors.Is(err, zk.ErrNoNode) {
		result.Outcome = envelope.Empty
		return nil
	}
	*result = envelope.Result{Outcome: envelope.Repeat, Claim: store.ParseClaim(string(data))}
	return err
}
