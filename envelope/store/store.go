package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"hongbao/lockclient"
)

// DefaultRoot is where everything is kept unless another root is given.
const DefaultRoot = "/hongbao"

// ErrNotFound means that there is no such envelope.
var ErrNotFound = errors.New("no such envelope")

// A DamagedError names a stored value that this program can't trust.
type DamagedError struct {
	Path string
	Err  error
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("the ZooKeeper node %s can't be used: %v", e.Path, e.Err)
}
func (e *DamagedError) Unwrap() error { return e.Err }

// A Store is the envelopes under one root. It caches only the claims of teaching envelopes.
type Store struct {
	client   *lockclient.Client
	root     string
	instance string // random; it marks the registrations made through this store

	plainClaims plainClaims
}

// New returns the store at root. It writes nothing; see [Store.Prepare].
func New(client *lockclient.Client, root string) *Store {
	return &Store{client: client, root: strings.TrimSuffix(path.Clean("/"+strings.TrimSpace(root)), "/"), instance: rand.Text()}
}

// Client returns the store's connection.
func (s *Store) Client() *lockclient.Client { return s.client }

// Prepare creates the store's fixed nodes where they are missing.
func (s *Store) Prepare(ctx context.Context) error {
	// The deletions node comes last, so it vouches for the others.
	if prepared, _, err := s.client.Exists(ctx, s.deletionsPath()); prepared || err != nil {
		return err
	}
	for _, node := range []string{s.envelopesPath(), s.listedPath(), s.keysPath(), s.replicasPath(), s.deletionsPath()} {
		if err := s.client.EnsurePath(ctx, node); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) envelopesPath() string { return s.root + "/envelopes" }
func (s *Store) listedPath() string    { return s.root + "/listed" }
func (s *Store) keysPath() string      { return s.root + "/keys" }
func (s *Store) replicasPath() string  { return s.root + "/replicas" }
func (s *Store) deletionsPath() string { return s.root + "/deletions" }
func (s *Store) tokenPath() string     { return s.root + "/token" }

// EnvelopePath is the node that has an envelope's terms, and all else of it below.
func (s *Store) EnvelopePath(id string) string { return s.envelopesPath() + "/" + id }

// LockPath is the path of an envelope's lock.
func (s *Store) LockPath(id string) string { return s.EnvelopePath(id) + "/lock" }

func (s *Store) fundPath(id string) string   { return s.EnvelopePath(id) + "/fund" }
func (s *Store) ledgerPath(id string) string { return s.EnvelopePath(id) + "/ledger" }
func (s *Store) pagePath(id string, number int64) string {
	return s.ledgerPath(id) + "/" + strconv.FormatInt(number, 10)
}

// get reads a node, and says that it is missing only from behind a barrier.
func (s *Store) get(ctx context.Context, node string) ([]byte, *lockclient.Stat, error) {
	data, stat, err := s.client.Get(ctx, node)
	if !errors.Is(err, lockclient.ErrNoNode) {
		return data, stat, err
	}
	if err := s.client.Barrier(ctx); err != nil {
		return nil, nil, err
	}
	data, stat, err = s.client.Get(ctx, node)
	if errors.Is(err, lockclient.ErrNoNode) {
		err = ErrNotFound
	}
	return data, stat, err
}

// write repeats a write whose reply was lost, so the caller must expect to be
// refused for its own earlier try.
func (s *Store) write(ctx context.Context, ops ...lockclient.Op) error {
	err := s.client.Write(ctx, ops...)
	for errors.Is(err, lockclient.ErrUnknown) && s.client.Barrier(ctx) == nil {
		again := s.client.Write(ctx, ops...)
		// Only the server's verdict ends the doubt; a try that was never sent says nothing of the first.
		if _, refused := errors.AsType[*lockclient.OpError](again); again == nil || refused {
			return again
		} else if !errors.Is(again, lockclient.ErrUnknown) {
			break
		}
	}
	return err
}
