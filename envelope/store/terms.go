package store

import (
	"context"
	"errors"
	"strings"

	"github.com/google/uuid"

	"hongbao/envelope"
)

type storedTerms struct {
	versioned
	envelope.Terms
	KeyHash string `json:"key_hash,omitempty"`
}

func (storedTerms) latestVersion() int { return FormatVersion }

// CleanID returns the one spelling of an envelope's id. Text that can't be an id,
// and so must not reach a path, gives [ErrNotFound].
func CleanID(id string) (string, error) {
	parsed, err := uuid.Parse(strings.TrimSpace(id))
	if err != nil {
		return "", ErrNotFound
	}
	return parsed.String(), nil
}

// Terms reads an envelope's terms. They outlast the fund while a delete is under way.
func (s *Store) Terms(ctx context.Context, id string) (*envelope.Terms, error) {
	stored, err := s.storedTerms(ctx, id)
	if err != nil {
		return nil, err
	}
	return &stored.Terms, nil
}

func (s *Store) storedTerms(ctx context.Context, id string) (*storedTerms, error) {
	id, err := CleanID(id)
	if err != nil {
		return nil, err
	}
	path := s.EnvelopePath(id)
	data, _, err := s.get(ctx, path)
	if err != nil {
		return nil, err
	}
	var stored storedTerms
	if err := decodeJSON(path, data, &stored); err != nil {
		return nil, err
	}
	if stored.ID != id {
		return nil, &DamagedError{path, errors.New("it holds another envelope's terms")}
	}
	if err := stored.Check(); err != nil {
		return nil, &DamagedError{path, err}
	}
	if stored.Version == firstVersion {
		stored.Spelling = envelope.Unfolded
	}
	return &stored, nil
}
