// Package envelope is the arithmetic of a red envelope: cents, terms, the fund,
// claims and the splits. It does no I/O, reads no clock and keeps no randomness
// of its own, so the same inputs always give the same draws.
//
// Its invariant is that paid + remaining + refunded = total, in whole cents,
// and that whatever remains can still be divided among the shares left within
// the terms' bounds. [Fund.Check] tests it.
package envelope
