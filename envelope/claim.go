package envelope

import (
	"hash/crc32"
	"unsafe"
)

// A Claim is one share, paid to one user.
type Claim struct {
	User     string
	Name     string
	Cents    Cents
	Seq      int64  // its place in the ledger, from 1
	Replica  string // the replica whose turn paid it
	AtMillis int64  // the Unix time of that turn
}

// An Outcome is what became of a user's request.
type Outcome string

// The outcomes.
const (
	Won     Outcome = "won"     // paid now
	Repeat  Outcome = "repeat"  // paid before
	Empty   Outcome = "empty"   // no share was left
	TooLate Outcome = "expired" // the remainder had been refunded
)

// Paid reports whether the outcome comes with a claim.
func (o Outcome) Paid() bool { return o == Won || o == Repeat }

// A Result answers one user. Unless the outcome is paid, only User and Name are set.
type Result struct {
	Outcome Outcome
	Claim
}

// Slots is the number of groups that users fall into. A replica indexes only the
// slots that it is asked about, so clients gain by sending each slot to one replica.
const Slots = 256

// SlotOf returns a user's slot: the IEEE CRC-32 of the cleaned id, modulo [Slots].
func SlotOf(user string) int {
	// A []byte conversion would allocate, once per claim, since crc32 lets its argument escape.
	return int(crc32.ChecksumIEEE(unsafe.Slice(unsafe.StringData(user), len(user))) % Slots)
}
