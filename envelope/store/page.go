package store

import (
	"encoding/binary"
	"fmt"
	"iter"

	"hongbao/envelope"
)

// A Page is a run of the ledger: one record per turn. The last page is the fund's
// open tail, and keeps its number when it is sealed.
type Page struct {
	Number  int64
	After   int64 // how many claims come before it
	Through int64 // the sequence number of its last claim
	records string
}

// MaxClaimBytes bounds what a claim adds to a page.
func MaxClaimBytes(claim *envelope.Claim) int {
	const lengths, cents = 1 + 2, 8
	return len(claim.User) + len(claim.Name) + lengths + cents
}

// with returns the page with one more record: the claims of one turn.
func (p Page) with(claims []*envelope.Claim) Page {
	if len(claims) == 0 {
		return p
	}
	first := claims[0]
	size := len(p.records) + len(first.Replica) + 4*binary.MaxVarintLen64
	for _, claim := range claims {
		size += MaxClaimBytes(claim)
	}
	data := append(make([]byte, 0, size), p.records...)
	data = appendNumber(appendText(data, first.Replica), first.AtMillis)
	data = appendNumber(appendNumber(data, first.Seq), int64(len(claims)))
	for _, claim := range claims {
		data = appendNumber(appendText(appendText(data, claim.User), claim.Name), claim.Cents)
	}
	p.records, p.Through = string(data), p.Through+int64(len(claims))
	return p
}

// Claims yields the page's claims in order. The claim is reused from one to the
// next, and its strings keep the whole page in memory.
func (p *Page) Claims() iter.Seq[*envelope.Claim] {
	return func(yield func(*envelope.Claim) bool) { p.walk(yield) }
}

// walk reports whether the records, as far as it went, are whole and numbered without a gap.
func (p *Page) walk(yield func(*envelope.Claim) bool) bool {
	r, claim := reader{rest: p.records}, envelope.Claim{Seq: p.After}
	for r.rest != "" {
		claim.Replica, claim.AtMillis = r.text(), r.number()
		if r.number() != claim.Seq+1 {
			return false
		}
		for range r.number() {
			claim.User, claim.Name, claim.Cents = r.text(), r.text(), r.cents()
			claim.Seq++
			if r.failed {
				return false
			}
			if yield != nil && !yield(&claim) {
				return true
			}
		}
	}
	return !r.failed && claim.Seq == p.Through
}

func (p *Page) appendTo(data []byte) []byte {
	return append(appendNumber(appendNumber(appendNumber(data, p.Number), p.After), p.Through), p.records...)
}

// page reads a page that runs to the end of the body, and checks all of it, so
// that nothing is ever used from a page that turns out to be damaged.
func (r *reader) page() Page {
	page := Page{Number: r.number(), After: r.number(), Through: r.number()}
	page.records, r.rest = r.rest, ""
	r.failed = r.failed || !page.walk(nil)
	return page
}

func (p *Page) encode() []byte {
	return endValue(p.appendTo(beginValue(pageKind, 3*binary.MaxVarintLen64+len(p.records))))
}

func decodePage(data []byte, number int64) (*Page, error) {
	r, err := openValue(pageKind, data)
	if err != nil {
		return nil, err
	}
	page := r.page()
	if r.failed {
		return nil, errMalformed
	}
	if page.Number != number {
		return nil, fmt.Errorf("it holds page %d in place of page %d", page.Number, number)
	}
	return &page, nil
}
