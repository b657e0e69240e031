package teller

import (
	"context"
	"math"
	"runtime"
	"sync"

	"hongbao/envelope"
	"hongbao/envelope/store"
)

// An index finds users' claims, for the slots that this replica was asked about.
// One goroutine writes it, and may read it without the mutex.
type index struct {
	mu    sync.Mutex
	slots [envelope.Slots]*slot

	// latest is the last claim that was indexed. If a ledger has it, it has all the others.
	latest     envelope.Claim
	latestPage int64
}

// pagesBehind is how many sealed pages the slot must read to catch up with a snapshot.
func (s *slot) pagesBehind(number int, snapshot *store.Snapshot) int64 {
	return max(0, snapshot.PagesWith(number)-s.nextPage)
}

// pagesFor returns the run of sealed pages that some slots must read to catch up with a snapshot.
func (x *index) pagesFor(slots *slotSet, snapshot *store.Snapshot) (from, to int64) {
	from = math.MaxInt64
	for number := range slots.all() {
		if slot := x.slots[number]; slot.pagesBehind(number, snapshot) > 0 {
			from, to = min(from, slot.nextPage), max(to, snapshot.PagesWith(number))
		}
	}
	return from, to
}

// catchUp makes the slots complete through a snapshot. One scan serves them all, and where the slot
// table shows nothing new there is none. known, unless it is nil, is a page that need not be read
// if it is the first or the last of the scan. It returns how many claims it found in the others.
func (x *index) catchUp(
	ctx context.Context, s *store.Store, id string, slots *slotSet, snapshot *store.Snapshot, known *store.Page,
) (found int, err error) {
	from, to := x.pagesFor(slots, snapshot)
	var last *store.Page
	if known != nil && known.Number == from {
		x.add(known, slots)
		from++
	} else if known != nil && known.Number == to-1 {
		last, to = known, to-1
	}
	for page, err := range s.Pages(ctx, id, from, to) {
		if err != nil {
			return found, err
		}
		found += x.add(page, slots)
	}
	if last != nil {
		x.add(last, slots)
	}
	x.add(&snapshot.Tail, slots)

	x.mu.Lock()
	defer x.mu.Unlock()
	for number := range slots.all() {
		x.slots[number].through, x.slots[number].nextPage = snapshot.Claimed, snapshot.Tail.Number
	}
	return found, nil
}

// A group is claims that are indexed together. Groups are pooled: on the stack, one would make
// each desk's goroutine several times as large.
type group struct {
	claims [groupSize]envelope.Claim
	keys   [groupSize]key
}

const groupSize = 64

var groups = sync.Pool{New: func() any { return new(group) }}

// add indexes what the slots lack of a page. Each slot has its own mark, because a
// slot that is new may need a part of the tail that the others have seen.
func (x *index) add(page *store.Page, slots *slotSet) (added int) {
	seenByAll := page.Through
	for number := range slots.all() {
		seenByAll = min(seenByAll, x.slots[number].through)
	}
	if seenByAll == page.Through {
		return 0
	}
	g := groups.Get().(*group)
	defer groups.Put(g)
	claims, keys := g.claims[:0], g.keys[:0]
	flush := func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.prefetch(keys)
		for i, k := range keys {
			x.slots[k.slot()].add(k, &claims[i])
		}
		if len(claims) > 0 {
			x.noteLatest(claims[len(claims)-1], page.Number)
		}
		claims, keys, added = claims[:0], keys[:0], added+len(claims)
	}
	for claim := range page.Claims() {
		if claim.Seq <= seenByAll {
			continue
		}
		if number := envelope.SlotOf(claim.User); slots.has(number) && claim.Seq > x.slots[number].through {
			if claims, keys = append(claims, *claim), append(keys, keyOf(claim.User, number)); len(keys) == groupSize {
				flush()
			}
		}
	}
	flush()
	return added
}

func (x *index) noteLatest(claim envelope.Claim, page int64) {
	if claim.Seq > x.latest.Seq {
		x.latest, x.latestPage = claim, page
	}
}

// prefetch touches the cells that the keys will need. A large index is far bigger than
// the processor's cache, and a tight loop lets it wait for many of them at once.
func (x *index) prefetch(keys []key) {
	var touched uint64
	for _, k := range keys {
		if s := x.slots[k.slot()]; s != nil && s.count > 0 {
			touched |= s.cells[s.home(k.tag())]
		}
	}
	runtime.KeepAlive(touched)
}

// recall fills in the result of a user who is known to have been paid.
func (x *index) recall(k key, result *envelope.Result) bool {
	claim, found := x.slots[k.slot()].find(k, result.User)
	if found {
		*result = envelope.Result{Outcome: envelope.Repeat, Claim: claim}
	}
	return found
}

// completeThrough reports whether the index would know of the user's claim, were it among the first claimed.
func (x *index) completeThrough(k key, claimed int64) bool {
	slot := x.slots[k.slot()]
	return slot != nil && slot.through >= claimed
}
