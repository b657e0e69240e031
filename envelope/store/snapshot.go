package store

import (
	"context"
	"fmt"

	"hongbao/envelope"
	"hongbao/lockclient"
	"hongbao/lockclient/zkconn"
)

// sealBytes is the size past which the tail becomes a page. It keeps a small
// envelope to one read, and the number of nodes in step with the ledger's bytes.
const sealBytes = 4 << 10

// A Snapshot is one version of an envelope's fund node. It never changes.
type Snapshot struct {
	envelope.Fund
	Version int32
	Tail    Page    // its number is the count of sealed pages
	table   []int32 // for each slot; empty until a page is sealed
}

// PagesWith reads the slot table: no sealed page from that number on has a user of the slot.
func (s *Snapshot) PagesWith(slot int) int64 {
	if len(s.table) == 0 {
		return 0
	}
	return int64(s.table[slot])
}

// Snapshot reads the fund. It may be stale unless it is read under the lock, or in [Store.Fresh].
func (s *Store) Snapshot(ctx context.Context, terms *envelope.Terms) (*Snapshot, error) {
	data, stat, err := s.get(ctx, s.fundPath(terms.ID))
	if err != nil {
		return nil, err
	}
	return s.snapshotOf(terms, zkconn.Node{Data: data, Stat: stat})
}

func (s *Store) snapshotOf(terms *envelope.Terms, fund zkconn.Node) (*Snapshot, error) {
	snapshot, err := decodeSnapshot(fund.Data, terms)
	if err != nil {
		return nil, &DamagedError{s.fundPath(terms.ID), err}
	}
	snapshot.Version = fund.Stat.Version
	return snapshot, nil
}

// Snapshots reads many funds side by side. One that is not to be had just now is nil; [Store.Snapshot] would say why.
func (s *Store) Snapshots(ctx context.Context, all []*envelope.Terms) []*Snapshot {
	paths, snapshots := make([]string, len(all)), make([]*Snapshot, len(all))
	for i, terms := range all {
		paths[i] = s.fundPath(terms.ID)
	}
	for i, fund := range s.client.GetEach(ctx, paths...) {
		if fund.Stat != nil {
			snapshots[i], _ = s.snapshotOf(all[i], fund)
		}
	}
	return snapshots
}

// SnapshotAndPage is [Store.Snapshot], and in the same round trip reads a page, which is nil unless it is sealed.
func (s *Store) SnapshotAndPage(ctx context.Context, terms *envelope.Terms, number int64) (*Snapshot, *Page, error) {
	nodes := s.client.GetEach(ctx, s.fundPath(terms.ID), s.pagePath(terms.ID, number))
	page, _ := decodePage(nodes[1].Data, number) // if it is needed, [Store.Pages] will say what is wrong
	if nodes[0].Stat == nil {
		snapshot, err := s.Snapshot(ctx, terms)
		return snapshot, page, err
	}
	snapshot, err := s.snapshotOf(terms, nodes[0])
	return snapshot, page, err
}

// A Change is what one turn writes, and what is true once it has.
type Change struct {
	Ops    []lockclient.Op
	Next   *Snapshot
	Sealed *Page // the page that the write seals, if any
	Bytes  int64 // what it adds to the store
}

// Change prepares the write that takes the fund from one snapshot to the next by
// paying the claims. It applies only if the fund is still at that snapshot.
func (s *Store) Change(
	terms *envelope.Terms, from *Snapshot, fund envelope.Fund, claims []*envelope.Claim,
) (Change, error) {
	next, sealed := from.after(fund, claims)
	if err := next.check(terms); err != nil {
		return Change{}, fmt.Errorf("refusing to write envelope %s: %w", terms.ID, err)
	}
	ops := []lockclient.Op{lockclient.Set(s.fundPath(terms.ID), next.encode(), from.Version)}
	bytes := len(next.Tail.records) - len(from.Tail.records)
	if sealed != nil {
		ops = append(ops, lockclient.Create(s.pagePath(terms.ID, sealed.Number), sealed.encode()))
		bytes += NodeBytes + len(sealed.records)
	}
	return Change{Ops: ops, Next: next, Sealed: sealed, Bytes: int64(bytes)}, nil
}

func (s *Snapshot) after(fund envelope.Fund, claims []*envelope.Claim) (next *Snapshot, sealed *Page) {
	page := s.Tail.with(claims)
	next = &Snapshot{Fund: fund, Version: s.Version + 1, Tail: page, table: s.table}
	if len(page.records) <= sealBytes {
		return next, nil
	}
	next.Tail = Page{Number: page.Number + 1, After: page.Through, Through: page.Through}
	next.table = make([]int32, envelope.Slots)
	copy(next.table, s.table)
	for claim := range page.Claims() {
		next.table[envelope.SlotOf(claim.User)] = int32(next.Tail.Number)
	}
	return next, &page
}

func (s *Snapshot) check(terms *envelope.Terms) error {
	if s.Tail.Through != s.Claimed || s.Tail.Number > s.Tail.After || (s.Tail.Number == 0) != (s.Tail.After == 0) {
		return fmt.Errorf("the fund counts %d claims, and its ledger %d in %d pages", s.Claimed, s.Tail.Through,
			s.Tail.Number)
	}
	for slot, pages := range s.table {
		if pages < 0 || int64(pages) > s.Tail.Number {
			return fmt.Errorf("slot %d points past the ledger's %d pages", slot, s.Tail.Number)
		}
	}
	return s.Check(terms)
}

func (s *Snapshot) encode() []byte {
	const usualHeadBytes = 160
	data := beginValue(fundKind, usualHeadBytes+3*len(s.table)+len(s.Tail.records))
	data = appendNumber(appendNumber(appendNumber(data, s.PaidCents), s.RemainingCents), s.RefundedCents)
	data = AppendClaim(appendNumber(data, s.Claimed), &s.Best)
	data = appendNumber(data, int64(len(s.table)))
	for _, pages := range s.table {
		data = appendNumber(data, int64(pages))
	}
	return endValue(s.Tail.appendTo(data))
}

func decodeSnapshot(data []byte, terms *envelope.Terms) (*Snapshot, error) {
	r, err := openValue(fundKind, data)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Fund: envelope.Fund{
		PaidCents: r.cents(), RemainingCents: r.cents(), RefundedCents: r.cents(), Claimed: r.number(), Best: r.claim(),
	}}
	slots := r.number()
	if slots == envelope.Slots {
		s.table = make([]int32, slots)
	}
	for slot := range s.table {
		s.table[slot] = int32(r.number())
	}
	s.Tail = r.page()
	if r.failed || slots != envelope.Slots && (slots != 0 || s.Tail.Number > 0) {
		return nil, errMalformed
	}
	return s, s.check(terms)
}
