package teller

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"strings"

	"hongbao/envelope"
	"hongbao/envelope/store"
)

// A slotSet is a set of slot numbers.
type slotSet [envelope.Slots / 64]uint64

func (s *slotSet) add(slot int)      { s[slot/64] |= 1 << (slot % 64) }
func (s *slotSet) has(slot int) bool { return s[slot/64]&(1<<(slot%64)) != 0 }
func (s *slotSet) empty() bool       { return *s == slotSet{} }

func (s *slotSet) addAll(other *slotSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (s *slotSet) within(other *slotSet) bool {
	return s[0]&^other[0]|s[1]&^other[1]|s[2]&^other[2]|s[3]&^other[3] == 0
}

func (s *slotSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// A slot holds the claims of one slot's users, up to some point of the ledger.
// It is a hash table over one buffer, so that ten million claims give the garbage
// collector nothing to scan.
type slot struct {
	through  int64 // it has every claim of its users up to this sequence number
	nextPage int64 // the first page that can have a later one

	claims strings.Builder
	cells  []uint64 // 0, or a hash's top bits and 1 + an offset into claims
	count  int
}

// offsetBits is enough for the largest envelope, were all its users in one slot.
const (
	offsetBits = 35
	offsetMask = 1<<offsetBits - 1
)

var hashSeed = maphash.MakeSeed()

func tagOf(user string) uint64 { return maphash.String(hashSeed, user) &^ offsetMask }

// home is where the search for a tag starts. It comes from the top bits, which a
// cell keeps, so the table can grow without hashing anything again.
func (s *slot) home(tag uint64) int {
	return int(tag >> (64 - bits.TrailingZeros(uint(len(s.cells)))))
}

func (s *slot) find(user string) (envelope.Claim, bool) {
	if s == nil || s.count == 0 {
		return envelope.Claim{}, false
	}
	tag := tagOf(user)
	for i := s.home(tag); s.cells[i] != 0; i = (i + 1) & (len(s.cells) - 1) {
		if s.cells[i]&^offsetMask == tag {
			if claim := store.ParseClaim(s.claims.String()[s.cells[i]&offsetMask-1:]); claim.User == user {
				return claim, true
			}
		}
	}
	return envelope.Claim{}, false
}

func (s *slot) add(claim *envelope.Claim) {
	if s.count++; s.count*4 > len(s.cells)*3 {
		old := s.cells
		s.cells = make([]uint64, max(4, 2*len(old)))
		for _, cell := range old {
			if cell != 0 {
				s.place(cell)
			}
		}
	}
	s.place(tagOf(claim.User) | uint64(s.claims.Len()+1))
	var scratch [128]byte
	s.claims.Write(store.AppendClaim(scratch[:0], claim))
	s.through = claim.Seq
}

func (s *slot) place(cell uint64) {
	i := s.home(cell)
	for s.cells[i] != 0 {
		i = (i + 1) & (len(s.cells) - 1)
	}
	s.cells[i] = cell
}
