// Package probe is how a replica in lab mode does harm to itself, and tells of it.
//
// A [Link] stands between a client and its store, and can be cut, frozen, slowed
// or broken at a chosen request. A [Probe] records what a payer does as events,
// and stops it at named points. Neither changes a byte of what the payer sends,
// so whatever follows a fault is the lock's own doing.
package probe
