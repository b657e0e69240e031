package web

import (
	"context"
	"iter"

	"hongbao/envelope"
	"hongbao/web/api"
)

// A book is one envelope as of one moment: what every read is answered from.
type book struct {
	terms *envelope.Terms
	fund  *envelope.Fund
	// claims yields at most limit claims of the ledger, after skipping some.
	claims func(ctx context.Context, after, limit int64) iter.Seq2[*envelope.Claim, error]
	// find returns a user's claim, or nil.
	find func(ctx context.Context, user string) (*envelope.Claim, error)
}

// view leaves out the best luck unless the caller may read claims.
func (b *book) view(withClaims bool) api.Envelope {
	view := api.NewEnvelope(b.terms, b.fund)
	if !withClaims {
		view.BestLuck = nil
	}
	return view
}

// openFresh reads an envelope with every claim that was answered before the call.
func (s *server) openFresh(ctx context.Context, id string) (*book, error) {
	if err := s.Store.Client().Barrier(ctx); err != nil {
		return nil, err
	}
	return s.open(ctx, id)
}

func (s *server) open(ctx context.Context, id string) (*book, error) {
	terms, err := s.Teller.Terms(ctx, id)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.Teller.Read(ctx, terms)
	if err != nil {
		return nil, err
	}
	return &book{
		terms: terms, fund: &snapshot.Fund,
		claims: func(ctx context.Context, after, limit int64) iter.Seq2[*envelope.Claim, error] {
			return s.Store.Claims(ctx, terms.ID, snapshot, after, limit)
		},
		find: func(ctx context.Context, user string) (*envelope.Claim, error) {
			return s.Teller.Find(ctx, terms, snapshot, user)
		},
	}, nil
}
