package lockclient

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-zookeeper/zk"
)

// AnyVersion matches every version of a node.
const AnyVersion int32 = -1

// MaxWriteBytes bounds a write, counted whole. ZooKeeper drops the connection of a
// client that sends a mebibyte, which looks like a lost reply and never succeeds.
const MaxWriteBytes = 1<<20 - 1<<10

// opOverheadBytes covers an operation's header, lengths, flags and access list.
const opOverheadBytes = 48

type opKind int

const (
	opCreate opKind = iota
	opSet
	opDelete
	opCheck
)

// An Op is one part of an atomic write. Its data must not change afterwards.
type Op struct {
	kind    opKind
	path    string
	data    []byte
	version int32
	flags   int32
}

// Create makes a persistent node.
func Create(path string, data []byte) Op { return Op{kind: opCreate, path: path, data: data} }

// CreateEphemeral makes a node that goes when the session does.
func CreateEphemeral(path string, data []byte) Op {
	return Op{kind: opCreate, path: path, data: data, flags: zk.FlagEphemeral}
}

// Sequential has the server append a rising number to the name of the node that op creates.
func (op Op) Sequential() Op {
	op.flags |= zk.FlagSequence
	return op
}

// Set replaces a node's data, if it is at that version.
func Set(path string, data []byte, version int32) Op {
	return Op{kind: opSet, path: path, data: data, version: version}
}

// Delete removes a node, if it is at that version.
func Delete(path string, version int32) Op { return Op{kind: opDelete, path: path, version: version} }

// Check changes nothing, but fails the write unless the node is at that version.
func Check(path string, version int32) Op { return Op{kind: opCheck, path: path, version: version} }

var openACL = zk.WorldACL(zk.PermAll)

func (op Op) request(path string) any {
	switch op.kind {
	case opCreate:
		return &zk.CreateRequest{Path: path, Data: op.data, Acl: openACL, Flags: op.flags}
	case opSet:
		return &zk.SetDataRequest{Path: path, Data: op.data, Version: op.version}
	case opDelete:
		return &zk.DeleteRequest{Path: path, Version: op.version}
	}
	return &zk.CheckVersionRequest{Path: path, Version: op.version}
}

// Write applies all the operations or none, under no lock. The refusal of one
// is an [*OpError]. After [ErrUnknown] it may have been applied; after any other error it was not.
func (c *Client) Write(ctx context.Context, ops ...Op) error {
	if err := c.checkSize(ops); err != nil {
		return err
	}
	s, err := c.connected(ctx)
	if err != nil {
		return err
	}
	_, done, err := await(ctx, func() ([]zk.MultiResponse, error) { return s.write(ops, c.requests(ops)) }, nil)
	if !done {
		return fmt.Errorf("%w: %w", ErrUnknown, err)
	}
	return err
}

func (c *Client) checkSize(ops []Op) error {
	size := 0
	for _, op := range ops {
		size += opOverheadBytes + len(c.prefix) + len(op.path) + len(op.data)
	}
	if size > MaxWriteBytes {
		return fmt.Errorf("%w: %d bytes, and the limit is %d; split it", ErrTooLarge, size, MaxWriteBytes)
	}
	return nil
}

func (c *Client) requests(ops []Op) []any {
	requests := make([]any, len(ops))
	for i, op := range ops {
		requests[i] = op.request(c.fullPath(op.path))
	}
	return requests
}

// write sends one multi, once.
func (s *session) write(ops []Op, requests []any) ([]zk.MultiResponse, error) {
	replies, err := s.conn.Multi(requests...)
	if err = interpret(err); errors.Is(err, ErrUnknown) {
		return nil, err
	}
	// Operations before the culprit show no error, and those after it a meaningless one.
	for i, reply := range replies {
		if reply.Error != nil {
			return nil, &OpError{Index: i, Path: ops[i].path, Err: err}
		}
	}
	return replies, err
}

// EnsurePath creates a node and its ancestors, empty, where they are missing.
func (c *Client) EnsurePath(ctx context.Context, path string) error {
	return c.ensure(ctx, c.fullPath(path))
}

func (c *Client) ensure(ctx context.Context, fullPath string) error {
	for {
		_, err := retry(ctx, c, func(conn *zk.Conn) (string, error) { return conn.Create(fullPath, []byte{}, 0, openACL) })
		switch {
		case err == nil || errors.Is(err, ErrNodeExists):
			return nil
		case !errors.Is(err, ErrNoNode):
			return fmt.Errorf("creating %s: %w", fullPath, err)
		}
		if err := c.ensure(ctx, fullPath[:strings.LastIndexByte(fullPath, '/')]); err != nil {
			return err
		}
	}
}
