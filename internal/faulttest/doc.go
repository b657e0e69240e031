// Package faulttest has only tests. They run real replica processes, harm them and
// their ZooKeeper while money moves, and check each history twice: against the
// ledger with loadgen/check, and for linearizability with porcupine.
package faulttest
