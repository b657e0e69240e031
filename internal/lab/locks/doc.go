// Package locks holds the teaching locks, one to a file, and the routine that they
// share: lock, read the fund, draw, write, unlock. Only the lock differs.
//
// Each lock is the usual version of its kind, and most of them fail: the write is
// unguarded unless the lock adds a guard. They pay only in lab mode.
//
// To add one, write a file with a [Lock] in it, and add a line to the list in
// strategies.go. "hongbao lesson --matrix --strategy NAME" then judges it.
package locks
