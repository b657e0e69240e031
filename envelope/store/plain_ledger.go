package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"hongbao/envelope"
	"hongbao/lockclient"
)

const maxPlainClaimsKept = 100_000

// plainClaims keeps claims that have been read, which never change, so that a page
// that polls an envelope does not read each of its nodes every time.
type plainClaims struct {
	mu      sync.Mutex
	history context.Context // in which they were read
	byPath  *sync.Map
	count   int
}

// in returns the claims that were read in a history.
func (c *plainClaims) in(history context.Context) *sync.Map {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.history != history || c.count >= maxPlainClaimsKept {
		c.history, c.byPath, c.count = history, new(sync.Map), 0
	}
	return c.byPath
}

func (c *plainClaims) added() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count++
}

// plainSnapshot sums a teaching envelope from its claims, so that it shows what was
// really paid. Expiry is not stored: readers and payers alike go by the deadline.
func (s *Store) plainSnapshot(ctx context.Context, terms *envelope.Terms) (*Snapshot, error) {
	claims, err := s.plainLedger(ctx, terms.ID)
	// The fund is read last: while it is there, no delete has touched the claims.
	if _, fundErr := s.plainFund(ctx, terms); fundErr != nil || err != nil {
		return nil, cmp.Or(fundErr, err)
	}
	snapshot := &Snapshot{plain: claims}
	for _, claim := range claims {
		snapshot.Claimed++
		snapshot.PaidCents += claim.Cents
		if claim.Cents > snapshot.Best.Cents {
			snapshot.Best = claim.Claim
		}
	}
	snapshot.RemainingCents = max(0, terms.TotalCents-snapshot.PaidCents)
	if snapshot.Overdue(terms, time.Now()) {
		snapshot.Expire()
	}
	return snapshot, nil
}

func (s *Store) plainLedger(ctx context.Context, id string) ([]writtenClaim, error) {
	history, err := s.client.History(ctx)
	if err != nil {
		return nil, err
	}
	users, _, err := s.client.Children(ctx, s.ledgerPath(id))
	if errors.Is(err, lockclient.ErrNoNode) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, err
	}
	claims, kept := make([]writtenClaim, len(users)), s.plainClaims.in(history)
	err = each(ctx, users, func(ctx context.Context, i int, user string) (err error) {
		path := s.ledgerPath(id) + "/" + user
		if claim, found := kept.Load(path); found {
			claims[i] = claim.(writtenClaim)
		} else if claims[i], err = s.readPlainClaim(ctx, path); err == nil {
			kept.Store(path, claims[i])
			s.plainClaims.added()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(claims, func(a, b writtenClaim) int { return cmp.Compare(a.zxid, b.zxid) })
	return claims, nil
}

func (s *Snapshot) plainClaims(after, limit int64) iter.Seq2[*envelope.Claim, error] {
	return func(yield func(*envelope.Claim, error) bool) {
		for i := after; i < s.Claimed && i-after < limit && yield(&s.plain[i].Claim, nil); {
			i++
		}
	}
}
