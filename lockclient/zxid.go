package lockclient

import (
	"encoding/binary"

	"github.com/go-zookeeper/zk"
)

// A fencing token is the server's latest zxid at the moment when it listed the queue with us first.
// The queue's own pzxid would not do: on ClickHouse Keeper a delete does not move it, so two holders
// in a row would share a token.
//
// That zxid is in the header of the reply, which the zk package drops. So the link copies it into a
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
