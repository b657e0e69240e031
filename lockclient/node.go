package lockclient

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	sequenceDigits = 10
	// maxSequence leaves room below the wrap for contenders that are already queued.
	maxSequence = math.MaxInt32 - 1<<16
)

// nodePrefix is a lock node's name, less the sequence number that the server adds.
// Curator and zk.Lock use the same form, so they queue with us.
func nodePrefix(id string) string { return "_c_" + id + "-lock-" }

func randomID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

// sequenceOf reads the number that ends a node's name, whatever stands before it.
func sequenceOf(node string) (int64, bool) {
	if len(node) < sequenceDigits {
		return 0, false
	}
	sequence, err := strconv.ParseUint(node[len(node)-sequenceDigits:], 10, 63)
	return int64(sequence), err == nil
}

// list returns a lock's nodes in queue order, and the zxid of the queue's last change.
func (c *Client) list(ctx context.Context, path string) ([]string, int64, error) {
	nodes, stat, err := c.Children(ctx, path)
	if errors.Is(err, ErrNoNode) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	nodes = slices.DeleteFunc(nodes, func(node string) bool {
		_, queued := sequenceOf(node)
		return !queued
	})
	slices.SortFunc(nodes, func(a, b string) int {
		return cmp.Or(cmp.Compare(a[len(a)-sequenceDigits:], b[len(b)-sequenceDigits:]), cmp.Compare(a, b))
	})
	return nodes, stat.Pzxid, nil
}

// A label is what a lock node says about its contender.
type label struct {
	Version        int    `json:"v"`
	Owner          string `json:"owner"`
	Client         string `json:"client"`
	PatienceMillis int64  `json:"patience_ms,omitempty"`
}

const labelVersion = 1

func (c *Client) encodeLabel(patience time.Duration) []byte {
	millis := (patience + time.Millisecond - 1).Milliseconds()
	data, _ := json.Marshal(label{labelVersion, c.options.Owner, c.id, millis}) // strings and numbers always encode
	return data
}

// readLabel takes another library's data, such as Curator's address, as the owner's name.
func (c *Client) readLabel(ctx context.Context, nodePath string) (label, error) {
	data, _, err := c.Get(ctx, nodePath)
	var l label
	if json.Unmarshal(data, &l) != nil || l.Version != labelVersion {
		l = label{Owner: strings.ToValidUTF8(string(data), "\uFFFD")}
	}
	return l, err
}
