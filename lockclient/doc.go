// Package lockclient is a fair, fenced lock on ZooKeeper. The recipe is in lock.go, the
// connection in package zkconn, and a stand-in server for tests in package locktest.
//
// Contenders queue as ephemeral sequential nodes, and each watches only the node
// before its own. The lock is not re-entrant: every call to [Client.Lock] takes
// its own place in the queue, so two goroutines exclude each other just as two
// machines do.
//
// No lock can stop a holder that pauses and wakes after its session has ended.
// [Hold.Commit] makes that harmless for data in ZooKeeper: it deletes the
// holder's node in the same atomic write, so a holder without a node writes
// nothing. For other stores there is [Hold.Token].
//
// Every call returns when its context ends. Whatever node that leaves behind is
// removed in the background, as soon as ZooKeeper can be reached.
package lockclient
