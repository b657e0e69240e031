package zkconn

import (
	"context"
	"encoding/binary"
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

// A Listing is a node's children, in no order.
type Listing struct {
	Names []string
	Stat  *Stat
	At    Moment // its Zxid is known if the node has children
}

// List is like [Conn.Children], and also says when.
func (c *Conn) List(ctx context.Context, path string) (Listing, error) {
	listing, _, err := read(ctx, c, path, func(conn *zk.Conn, path string) (Listing, *Stat, error) {
		asked := time.Now()
		names, stat, err := conn.Children(path)
		if err != nil {
			return Listing{}, nil, err
		}
		return Listing{names, stat, Moment{asked, unstamp(stat)}}, nil, nil
	})
	return listing, err
}

// The node's own pzxid would not do for that moment: on ClickHouse Keeper a delete does not move it.
//
// The server's zxid is in the header of the reply, which the zk package drops. So the link copies it into a
// field that a listing has to spare. A node with children is not ephemeral, and has no owner.

// A listing's reply starts, after its length, with its request's id and the zxid, and ends with a Stat.
const (
	zxidOffset         = 4
	ownerFromEnd       = 24
	numChildrenFromEnd = 12
	statBytes          = 68
)

func stampListing(reply []byte) {
	if len(reply) > statBytes && binary.BigEndian.Uint32(reply[len(reply)-numChildrenFromEnd:]) > 0 {
		copy(reply[len(reply)-ownerFromEnd:], reply[zxidOffset:zxidOffset+8])
	}
}

func unstamp(stat *Stat) (zxid int64) {
	if stat.NumChildren > 0 {
		zxid, stat.EphemeralOwner = stat.EphemeralOwner, 0
	}
	return zxid
}
