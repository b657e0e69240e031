package lockclient

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"
)

// What can become of a lock or a write.
var (
	// ErrLost means that the place in the queue is gone. A commit was not applied.
	ErrLost = errors.New("the lock was lost")
	// ErrUnknown means that a write's reply was lost, so it may have been applied.
	ErrUnknown = errors.New("the write's outcome is unknown")
	// ErrLocked is how [Client.TryLock] says that someone else came first.
	ErrLocked = errors.New("the lock is taken")
	// ErrTooLarge means that a write passes [MaxWriteBytes] and was not sent.
	ErrTooLarge = errors.New("the write is too large for ZooKeeper")
	// ErrSequenceSpent means that a lock's 32-bit counter is about to wrap.
	ErrSequenceSpent = errors.New("the lock has used up its sequence numbers; delete its node while it is free, or use another path")
	// ErrClosed means that the client was closed.
	ErrClosed = errors.New("the ZooKeeper client is closed")
)

// The server's verdicts that callers most often act on.
var (
	ErrNoNode     = zk.ErrNoNode
	ErrNodeExists = zk.ErrNodeExists
	ErrBadVersion = zk.ErrBadVersion
	ErrNotEmpty   = zk.ErrNotEmpty
)

var verdicts = []error{
	zk.ErrNoNode, zk.ErrNodeExists, zk.ErrBadVersion, zk.ErrNotEmpty, zk.ErrNoAuth, zk.ErrInvalidACL,
	zk.ErrNoChildrenForEphemerals, zk.ErrBadArguments, zk.ErrInvalidPath, zk.ErrInvalidFlags,
}

// definite reports whether err says for certain what happened. Any error that is
// not a known verdict may have come after the server acted.
func definite(err error) bool {
	return err == nil || slices.ContainsFunc(verdicts, func(verdict error) bool { return errors.Is(err, verdict) })
}

// An OpError names the operation for which the server refused a whole write.
type OpError struct {
	Index int // among the operations that the caller passed
	Path  string
	Err   error
}

func (e *OpError) Error() string { return fmt.Sprintf("writing %s: %v", e.Path, e.Err) }
func (e *OpError) Unwrap() error { return e.Err }
