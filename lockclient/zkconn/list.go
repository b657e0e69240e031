package zkconn

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/go-zookeeper/zk"
)

// A Moment says when something was true on the server.
type Moment struct {
	// Asked is when the question left, since a session's clock on the server can't have
	// been started before then. When the answer came says nothing: it may have been held up.
	Asked time.Time
	// Zxid is the id of the server's latest write when it answered.
	Zxid int64
}

// List returns a node's children, in no order, and, unless there are none, the moment at which it had them.
func (c *Conn) List(ctx context.Context, path string) (names []string, at Moment, err error) {
	type listing struct {
		names []string
		at    Moment
	}
	found, err := retry(ctx, c, func(conn *zk.Conn) (listing, error) {
		asked := time.Now()
		names, _, zxid, err := children(conn, c.fullPath(path))
		return listing{names, Moment{asked, zxid}}, err
	})
	if err != nil {
		return nil, at, fmt.Errorf("reading %s: %w", path, err)
	}
	return found.names, found.at, nil
}

// The node's own pzxid would not do for that moment: on ClickHouse Keeper a delete does not move it.
//
// The server's zxid is in the header of the reply, which the zk package drops. So the link copies it into a
// field that a listing has to spare: a node with children is not ephemeral, and has no owner.

// A listing's reply starts with its length, its request's id and the zxid, and ends with a Stat.
const (
	zxidOffset         = 8
	ownerFromEnd       = 24
	numChildrenFromEnd = 12
	statBytes          = 68
)

func stampListing(reply []byte) {
	if len(reply) > statBytes && binary.BigEndian.Uint32(reply[len(reply)-numChildrenFromEnd:]) > 0 {
		copy(reply[len(reply)-ownerFromEnd:], reply[zxidOffset:zxidOffset+8])
	}
}

// children lists a node. Unless it has none, zxid says when.
func children(conn *zk.Conn, path string) (names []string, stat *Stat, zxid int64, err error) {
	if names, stat, err = conn.Children(path); len(names) > 0 {
		zxid, stat.EphemeralOwner = stat.EphemeralOwner, 0
	}
	return names, stat, zxid, err
}
