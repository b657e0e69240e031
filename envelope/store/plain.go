package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"hongbao/envelope"
	"hongbao/lockclient"
)

// A teaching envelope has the plain layout, all of which zkCli can show:
//
//	<root>/envelopes/<id>/fund             what the payers believe is left, as JSON
//	<root>/envelopes/<id>/ledger/<user>    one claim, as JSON
//
// A broken lock lets the two drift apart. Payers go by the fund, and readers by the claims.

type plainFund struct {
	versioned
	RemainingCents envelope.Cents `json:"remaining_cents"`
	Claimed        int64          `json:"claimed"`
}

type plainClaim struct {
	versioned
	User     string         `json:"user"`
	Name     string         `json:"name,omitempty"`
	Cents    envelope.Cents `json:"cents"`
	Seq      int64          `json:"seq"`
	Replica  string         `json:"replica"`
	AtMillis int64          `json:"at_ms"`
}

func encodePlainFund(fund envelope.Fund) []byte {
	return encodeJSON(plainFund{version1, fund.RemainingCents, fund.Claimed})
}

// plainClaimPath escapes the dots too, since ZooKeeper allows no node named "." or "..".
func (s *Store) plainClaimPath(id, user string) string {
	return s.ledgerPath(id) + "/" + strings.ReplaceAll(url.PathEscape(user), ".", "%2E")
}

// A PlainFund is one version of a teaching envelope's fund node.
type PlainFund struct {
	envelope.Fund
	Path    string
	Version int32
}

// PlainFund reads a teaching envelope's fund from behind a barrier, since a lock
// in another store does nothing to keep a follower from lagging.
func (s *Store) PlainFund(ctx context.Context, terms *envelope.Terms) (PlainFund, error) {
	if err := s.client.Barrier(ctx); err != nil {
		return PlainFund{}, err
	}
	return s.plainFund(ctx, terms)
}

func (s *Store) plainFund(ctx context.Context, terms *envelope.Terms) (PlainFund, error) {
	path := s.fundPath(terms.ID)
	data, stat, err := s.get(ctx, path)
	if err != nil {
		return PlainFund{}, err
	}
	var stored plainFund
	if err := decodeJSON(path, data, &stored); err != nil {
		return PlainFund{}, err
	}
	fund := envelope.Fund{PaidCents: terms.TotalCents - stored.RemainingCents, RemainingCents: stored.RemainingCents, Claimed: stored.Claimed}
	if err := fund.Check(terms); err != nil {
		return PlainFund{}, &DamagedError{path, err}
	}
	return PlainFund{Fund: fund, Path: path, Version: stat.Version}, nil
}

// PlainClaim reads a user's claim on a teaching envelope, or nil if there is none.
func (s *Store) PlainClaim(ctx context.Context, id, user string) (*envelope.Claim, error) {
	found, err := s.readPlainClaim(ctx, s.plainClaimPath(id, user))
	if errors.Is(err, lockclient.ErrNoNode) {
		return nil, nil
	}
	return &found.Claim, err
}

// A writtenClaim is a claim with the zxid of its write, which orders the ledger.
type writtenClaim struct {
	envelope.Claim
	zxid int64
}

func (s *Store) readPlainClaim(ctx context.Context, path string) (writtenClaim, error) {
	data, stat, err := s.client.Get(ctx, path)
	if err != nil {
		return writtenClaim{}, err
	}
	var c plainClaim
	if err := decodeJSON(path, data, &c); err != nil {
		return writtenClaim{}, err
	}
	if c.Cents < 1 || c.Cents > envelope.MaxTotalCents || c.Seq < 1 {
		return writtenClaim{}, &DamagedError{path, fmt.Errorf("it pays %s as share %d", c.Cents, c.Seq)}
	}
	return writtenClaim{envelope.Claim{User: c.User, Name: c.Name, Cents: c.Cents, Seq: c.Seq, Replica: c.Replica, AtMillis: c.AtMillis}, stat.Czxid}, nil
}

// ErrRefused means that a plain write was not applied, because a guard failed or the user has a claim.
var ErrRefused = errors.New("the write was refused")

// WritePlain records a claim and overwrites the fund, whatever its version, unless
// a guard fails. After a lost reply it sends the same write again.
func (s *Store) WritePlain(ctx context.Context, id string, claim *envelope.Claim, fund envelope.Fund, guards []lockclient.Op) error {
	data := encodeJSON(plainClaim{version1, claim.User, claim.Name, claim.Cents, claim.Seq, claim.Replica, claim.AtMillis})
	ops := append([]lockclient.Op{lockclient.Create(s.plainClaimPath(id, claim.User), data)}, guards...)
	if err := s.CheckRoom(ctx); err != nil {
		return err
	}
	err := s.write(ctx, append(ops, lockclient.Set(s.fundPath(id), encodePlainFund(fund), lockclient.AnyVersion))...)
	if _, refused := errors.AsType[*lockclient.OpError](err); refused && !errors.Is(err, lockclient.ErrRefused) {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if err == nil {
		s.Grew(int64(nodeBytes + len(data)))
	}
	return err
}
