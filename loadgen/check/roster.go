package check

import "hash/maphash"

// MaxUsers is the most users that a history or a ledger may name.
const MaxUsers = 1<<numberBits - 1

const (
	numberBits = 26 // the rest of a cell is part of the hash, which saves most comparisons
	numberMask = 1<<numberBits - 1
	blockUsers = 1 << 14
)

// A roster is a map from users to values of T, which numbers the users from 0 as
// they arrive. At ten million users a Go map of strings needs twice the memory,
// and has a pointer in every entry. The zero value is ready.
type roster[T any] struct {
	seed   maphash.Seed
	cells  []uint32 // open addressing; 0 is free, else hash bits and the user's number plus one
	blocks []*block[T]
	size   int
}

// Users are kept in blocks so that growing copies only the first, which starts small.
type block[T any] struct {
	text   []byte
	ends   []uint32 // user i is text[ends[i]:ends[i+1]]
	values []T
}

func (r *roster[T]) value(number int) *T {
	return &r.blocks[number/blockUsers].values[number%blockUsers]
}

func (r *roster[T]) user(number int) []byte {
	b, i := r.blocks[number/blockUsers], number%blockUsers
	return b.text[b.ends[i]:b.ends[i+1]]
}

// find returns a user's number.
func (r *roster[T]) find(user string) (number int, found bool) {
	if r.size == 0 {
		return 0, false
	}
	cell, _ := r.locate(user)
	return int(*cell&numberMask) - 1, *cell != 0
}

// add returns a user's value, which is zero for a new user, or nil past MaxUsers.
func (r *roster[T]) add(user string) (value *T, isNew bool) {
	if r.size >= len(r.cells)/4*3 {
		r.grow()
	}
	cell, tag := r.locate(user)
	if *cell != 0 {
		return r.value(int(*cell&numberMask) - 1), false
	}
	if r.size == MaxUsers {
		return nil, false
	}
	i := r.size % blockUsers
	if i == 0 {
		room := min(r.size, blockUsers)
		r.blocks = append(r.blocks, &block[T]{
			text: make([]byte, 0, room*min(len(user), 64)), ends: make([]uint32, 1, room+1), values: make([]T, 0, room),
		})
	}
	b := r.blocks[len(r.blocks)-1]
	b.text = append(b.text, user...)
	b.ends, b.values = append(b.ends, uint32(len(b.text))), append(b.values, *new(T))
	r.size++
	*cell = tag | uint32(r.size)
	return &b.values[i], true
}

// locate returns the cell that holds a user, or the free one that would.
func (r *roster[T]) locate(user string) (cell *uint32, tag uint32) {
	at, tag := r.start(maphash.String(r.seed, user))
	for ; ; at = (at + 1) & (len(r.cells) - 1) {
		held := r.cells[at]
		if held == 0 || held&^numberMask == tag && string(r.user(int(held&numberMask)-1)) == user {
			return &r.cells[at], tag
		}
	}
}

func (r *roster[T]) start(hash uint64) (at int, tag uint32) {
	return int(hash & uint64(len(r.cells)-1)), uint32(hash>>32) &^ numberMask
}

func (r *roster[T]) grow() {
	r.seed, r.cells = maphash.MakeSeed(), make([]uint32, max(64, 2*len(r.cells)))
	for number := range r.size {
		at, tag := r.start(maphash.Bytes(r.seed, r.user(number)))
		for r.cells[at] != 0 {
			at = (at + 1) & (len(r.cells) - 1)
		}
		r.cells[at] = tag | uint32(number+1)
	}
}
