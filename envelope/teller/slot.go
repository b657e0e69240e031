package teller

import (
	"hash/maphash"
	"math/bits"
	"strings"

	"hongbao/envelope"
	"hongbao/envelope/store"
)

// A key is a user's hash in the top bits, and their slot in the bottom ones.
type key uint64

// offsetBits is enough for the claims of the largest envelope, were all its users in one slot.
const (
	offsetBits = 35
	offsetMask = 1<<offsetBits - 1

	chunkBits  = 12
	chunkBytes = 1 << chunkBits
)

var hashSeed = maphash.MakeSeed()

func keyOf(user string, slot int) key {
	return key(maphash.String(hashSeed, user)&^offsetMask) | key(slot)
}

func (k key) slot() int   { return int(k % envelope.Slots) }
func (k key) tag() uint64 { return uint64(k) &^ offsetMask }

// A slot holds the claims of one slot's users, up to some point of the ledger.
// It is a hash table over chunks of encoded claims, so that ten million claims give
// the garbage collector next to nothing to scan, and are never copied.
type slot struct {
	through  int64 // it has every claim of its users up to this sequence number
	nextPage int64 // the first page that can have a later one

	cells []uint64 // 0, or a key's tag and 1 + the claim's offset in the chunks
	count int
	full  []string
	open  strings.Builder
}

// home is where the search for a tag starts. It comes from the top bits, which a
// cell keeps, so the table can grow without hashing anything again.
func (s *slot) home(tag uint64) int {
	return int(tag >> (64 - bits.TrailingZeros(uint(len(s.cells)))))
}

func (s *slot) find(k key, user string) (envelope.Claim, bool) {
	if s == nil || s.count == 0 {
		return envelope.Claim{}, false
	}
	for i := s.home(k.tag()); s.cells[i] != 0; i = (i + 1) & (len(s.cells) - 1) {
		if s.cells[i]&^offsetMask == k.tag() {
			if claim := s.claimAt(s.cells[i]&offsetMask - 1); claim.User == user {
				return claim, true
			}
		}
	}
	return envelope.Claim{}, false
}

func (s *slot) claimAt(offset uint64) envelope.Claim {
	chunk := s.open.String()
	if number := int(offset >> chunkBits); number < len(s.full) {
		chunk = s.full[number]
	}
	return store.ParseClaim(chunk[offset%chunkBytes:])
}

func (s *slot) add(k key, claim *envelope.Claim) {
	if s.count++; s.count*4 > len(s.cells)*3 {
		old := s.cells
		s.cells = make([]uint64, max(4, 2*len(old)))
		for _, cell := range old {
			if cell != 0 {
				s.put(cell)
			}
		}
	}
	var scratch [128]byte
	encoded := store.AppendClaim(scratch[:0], claim)
	if s.open.Len()+len(encoded) > chunkBytes {
		s.full = append(s.full, s.open.String())
		s.open.Reset()
		s.open.Grow(chunkBytes)
	}
	s.put(k.tag() | uint64(len(s.full)<<chunkBits+s.open.Len()+1))
	s.open.Write(encoded)
	s.through = claim.Seq
}

func (s *slot) put(cell uint64) {
	i := s.home(cell)
	for s.cells[i] != 0 {
		i = (i + 1) & (len(s.cells) - 1)
	}
	s.cells[i] = cell
}
