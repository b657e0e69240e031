package store

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"hongbao/envelope"
)

// pagesInFlight bounds the memory of a scan, while keeping the connection busy.
const pagesInFlight = 16

func (s *Store) page(ctx context.Context, id string, number int64) (*Page, error) {
	path := s.pagePath(id, number)
	data, _, err := s.get(ctx, path)
	if errors.Is(err, ErrNotFound) {
		// Only a delete removes pages, and it removes the fund first.
		if _, _, err = s.get(ctx, s.fundPath(id)); err == nil {
			err = &DamagedError{path, errors.New("it is missing; restore ZooKeeper's data from a backup")}
		}
	}
	if err != nil {
		return nil, err
	}
	page, err := decodePage(data, number)
	if err != nil {
		return nil, &DamagedError{path, err}
	}
	return page, nil
}

// Pages yields the sealed pages numbered from up to but not including to, in
// order. It stops after an error.
func (s *Store) Pages(ctx context.Context, id string, from, to int64) iter.Seq2[*Page, error] {
	type reply struct {
		page *Page
		err  error
	}
	return func(yield func(*Page, error) bool) {
		var window [pagesInFlight]chan reply
		var previous *Page
		for number, asked := from, from; number < to; number++ {
			for ; asked < min(to, number+pagesInFlight); asked++ {
				replies := make(chan reply, 1)
				window[asked%pagesInFlight] = replies
				go func(number int64) {
					page, err := s.page(ctx, id, number)
					replies <- reply{page, err}
				}(asked)
			}
			r := <-window[number%pagesInFlight]
			if r.err == nil && previous != nil && r.page.After != previous.Through {
				r = reply{err: s.gap(id, r.page, previous.Through)}
			}
			if !yield(r.page, r.err) || r.err != nil {
				return
			}
			previous = r.page
		}
	}
}

func (s *Store) gap(id string, page *Page, through int64) error {
	return &DamagedError{s.pagePath(id, page.Number),
		fmt.Errorf("it has claims %d to %d, and claim %d should be among them",
			page.After+1, page.Through, through+1)}
}

// Claims yields the ledger as of a snapshot, from the claim that follows the first
// after, and at most limit of them. It stops after an error. The claim is reused
// from one to the next.
func (s *Store) Claims(
	ctx context.Context, id string, snapshot *Snapshot, after, limit int64,
) iter.Seq2[*envelope.Claim, error] {
	return func(yield func(*envelope.Claim, error) bool) {
		if after >= snapshot.Claimed {
			return
		}
		done, end := after, after+min(limit, snapshot.Claimed-after)
		// emit reports whether more claims are wanted.
		emit := func(page *Page, err error) bool {
			if err == nil && page.After > done {
				err = s.gap(id, page, done)
			}
			if err != nil {
				yield(nil, err)
				return false
			}
			for claim := range page.Claims() {
				if claim.Seq > done && (claim.Seq > end || !yield(claim, nil)) {
					return false
				}
			}
			done = page.Through
			return done < end
		}
		tail := &snapshot.Tail
		page, err := s.locate(ctx, id, tail, after)
		if !emit(page, err) {
			return
		}
		for next := page.Number + 1; next < tail.Number; {
			// Read ahead only as far as pages of the average size would be needed.
			enough := next + 1 + (end-done)*tail.Number/tail.After
			for page, err := range s.Pages(ctx, id, next, min(enough, tail.Number)) {
				if !emit(page, err) {
					return
				}
			}
			next = enough
		}
		emit(tail, nil)
	}
}

// locate finds the page with the claim that follows the first after. Pages are
// much alike, so it interpolates, and bisects now and then in case they are not.
func (s *Store) locate(ctx context.Context, id string, tail *Page, after int64) (*Page, error) {
	if after >= tail.After {
		return tail, nil
	}
	low, lowAfter, high, highAfter := int64(0), int64(0), tail.Number, tail.After
	for step := 1; ; step++ {
		guess := low + (after-lowAfter)*(high-low)/(highAfter-lowAfter)
		if step > 3 && step%2 == 0 {
			guess = (low + high) / 2
		}
		page, err := s.page(ctx, id, guess)
		switch {
		case err != nil:
			return nil, err
		case after < page.After:
			high, highAfter = guess, page.After
		case after >= page.Through:
			low, lowAfter = guess+1, page.Through
		default:
			return page, nil
		}
		if low == high {
			return nil, s.gap(id, page, after)
		}
	}
}

// Statement describes an envelope as of a snapshot. It can't find a user, which takes a teller's index.
func (s *Store) Statement(terms *envelope.Terms, snapshot *Snapshot) *envelope.Statement {
	return &envelope.Statement{
		Terms: terms, Fund: &snapshot.Fund,
		Claims: func(ctx context.Context, after, limit int64) iter.Seq2[*envelope.Claim, error] {
			return s.Claims(ctx, terms.ID, snapshot, after, limit)
		},
	}
}
