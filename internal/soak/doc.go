// Package soak has only tests. They run real tellers, the lock client and the ZooKeeper stand-in in one
// process, on in-memory links and virtual time, under seeded schedules of every fault that we know, and
// judge each run with the checker.
//
// A seed fixes the load, the faults and the delays of the links. It does not fix the amounts, or the order
// of goroutines that wake in the same instant, so a failing seed may need several runs to fail again.
package soak
