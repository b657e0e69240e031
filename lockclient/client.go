package lockclient

import (
	"context"
	"errors"
	"sync"

	"hongbao/lockclient/zkconn"
)

// What can become of a lock.
var (
	// ErrLost means that the place in the queue is gone. A commit was not applied.
	ErrLost = errors.New("the lock was lost")
	// ErrLocked is how [Client.TryLock] says that someone else came first.
	ErrLocked = errors.New("the lock is taken")
	// ErrSequenceSpent means that a lock's 32-bit counter is about to wrap.
	ErrSequenceSpent = errors.New("the lock has used up its sequence numbers; " +
		"delete its node while it is free, or use another path")
)

// A Client is a connection to a ZooKeeper ensemble and the factory for its locks.
// It reconnects for as long as it is open, and is safe for concurrent use.
type Client struct {
	*zkconn.Conn

	id      string        // tells this client's nodes from others with the same owner
	named   bool          // the caller chose the owner's name
	joining chan struct{} // bounds the creates that are in flight or being cleaned up

	mu    sync.Mutex
	holds map[string]*Hold
}

const maxJoining = 256

// Dial connects to "host[:port][,host[:port]...][/prefix]" and returns once it has a session.
func Dial(ctx context.Context, address string, options Options) (*Client, error) {
	conn, err := zkconn.Dial(ctx, address, options)
	if err != nil {
		return nil, err
	}
	return &Client{
		Conn: conn, id: randomID(), named: options.Owner != "",
		joining: make(chan struct{}, maxJoining), holds: map[string]*Hold{},
	}, nil
}
