package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"hongbao/lockclient"
)

// A Replica is a server that has registered itself.
type Replica struct {
	Name string
	URL  string
}

type storedReplica struct {
	versioned
	URL string `json:"url"`
	// Instance tells a replica's own earlier session from a successor with the same name and URL.
	Instance string `json:"instance"`
}

var replicaName = regexp.MustCompile(`^[\pL\pN][\pL\pN._:-]*$`) // a counted repeat would take megabytes

// CheckReplicaName returns an error unless the name can be a node's.
func CheckReplicaName(name string) error {
	if !replicaName.MatchString(name) || utf8.RuneCountInString(name) > 64 {
		return fmt.Errorf("%q can't name a replica; "+
			"use up to 64 letters, digits and . _ : -, starting with a letter or digit", name)
	}
	return nil
}

// Register announces a replica, taking the name over from any earlier session.
func (s *Store) Register(ctx context.Context, replica Replica) error {
	_, err := s.register(ctx, replica, true)
	return err
}

// StayRegistered registers the replica again after each lost session or history, until ctx
// ends. It yields to a later replica of the same name.
func (s *Store) StayRegistered(ctx context.Context, replica Replica) error {
	for {
		changed, err := s.register(ctx, replica, false)
		if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Deregister withdraws a replica, unless another has taken its name.
func (s *Store) Deregister(ctx context.Context, replica Replica) error {
	path := s.replicasPath() + "/" + replica.Name
	found, stat, err := s.client.Exists(ctx, path)
	if !found || stat.EphemeralOwner != s.client.SessionID() {
		return err
	}
	return s.client.Write(ctx, lockclient.Delete(path, stat.Version))
}

// register returns a channel that is closed when the registration next changes.
func (s *Store) register(ctx context.Context, replica Replica, takeOver bool) (<-chan struct{}, error) {
	if err := CheckReplicaName(replica.Name); err != nil {
		return nil, err
	}
	path, ours := s.replicasPath()+"/"+replica.Name, encodeJSON(storedReplica{version1, replica.URL, s.instance})
	create := lockclient.CreateEphemeral(path, ours)
	for {
		var data []byte
		var stat *lockclient.Stat
		changed, err := s.client.Watch(ctx, path)
		if err == nil {
			data, stat, err = s.client.Get(ctx, path)
		}
		switch {
		case errors.Is(err, lockclient.ErrNoNode):
			err = s.prepared(ctx, func() error { return s.client.Insist(ctx, create) })
		case err != nil:
		case stat.EphemeralOwner == s.client.SessionID(), !takeOver && !bytes.Equal(data, ours):
			return changed, nil
		default:
			err = s.client.Insist(ctx, lockclient.Delete(path, lockclient.AnyVersion), create)
		}
		if err != nil && !errors.Is(err, lockclient.ErrNoNode) && !errors.Is(err, lockclient.ErrNodeExists) {
			return nil, fmt.Errorf("registering replica %s: %w", replica.Name, err)
		}
	}
}

// CompareNames orders names that end in a number as people do: r2 before r10.
func CompareNames(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// Replicas lists the registered replicas by name. It may be stale
// outside [Store.Fresh].
func (s *Store) Replicas(ctx context.Context) ([]Replica, error) {
	names, err := s.children(ctx, s.replicasPath())
	if err != nil {
		return nil, err
	}
	slices.SortFunc(names, CompareNames)
	replicas := make([]Replica, 0, len(names))
	for _, name := range names {
		path := s.replicasPath() + "/" + name
		data, _, err := s.client.Get(ctx, path)
		if errors.Is(err, lockclient.ErrNoNode) {
			continue
		} else if err != nil {
			return nil, err
		}
		var stored storedReplica
		if err := decodeJSON(path, data, &stored); err != nil {
			return nil, err
		}
		replicas = append(replicas, Replica{Name: name, URL: stored.URL})
	}
	return replicas, nil
}

// WatchReplicas returns a channel that is closed when a replica of a prepared store
// comes or goes. Call [Store.Replicas] after it.
func (s *Store) WatchReplicas(ctx context.Context) (<-chan struct{}, error) {
	return s.client.WatchChildren(ctx, s.replicasPath())
}
