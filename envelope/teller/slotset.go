package teller

import (
	"iter"
	"math/bits"

	"hongbao/envelope"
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
