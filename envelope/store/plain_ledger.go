package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hongbao/envelope"
	"hongbao/lockclient"
)

const (
	plainReadsInFlight = 32
	maxPlainClaimsKept = 100_000
)

// plainClaims keeps claims that have been read, which never change, so that a page
// that polls an envelope does not read each of its nodes every time.
type plainClaims struct {
	mu     sync.Mutex
	byPath map[string]writtenClaim
}

func (c *plainClaims) find(path string) (writtenClaim, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	claim, found := c.byPath[path]
	return claim, found
}

func (c *plainClaims) keep(path string, claim writtenClaim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byPath == nil || len(c.byPath) >= maxPlainClaimsKept {
		c.byPath = map[string]writtenClaim{}
	}
	c.byPath[path] = claim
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
	users, _, err := s.client.Children(ctx, s.ledgerPath(id))
	if errors.Is(err, lockclient.ErrNoNode) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, err
	}
	claims := make([]writtenClaim, len(users))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(plainReadsInFlight)
	for i, user := range users {
		path := s.ledgerPath(id) + "/" + user
		if claim, kept := s.plainClaims.find(path); kept {
			claims[i] = claim
			continue
		}
		reads.Go(func() (err error) {
			if claims[i], err = s.readPlainClaim(ctx, path); err == nil {
				s.plainClaims.keep(path, claims[i])
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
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
