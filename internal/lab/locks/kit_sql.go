package locks

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"hongbao/internal/lab/replica/probe"
)

// blockedAfter is when a statement counts as waiting, since PostgreSQL does not tell its client.
const blockedAfter = 100 * time.Millisecond

// An SQLStore is PostgreSQL, where the table hongbao_locks has a row for [Kit.Key].
type SQLStore struct {
	kit  *Kit
	pool *pgxpool.Pool
}

// A Tx is a transaction. End it with Commit or Rollback.
type Tx struct {
	kit *Kit
	tx  pgx.Tx
}

// Begin starts a transaction.
func (s SQLStore) Begin(ctx context.Context) (t *Tx, err error) {
	t = &Tx{kit: s.kit}
	s.kit.call("BEGIN", "", func() string {
		t.tx, err = s.pool.Begin(ctx)
		return inWords(err)
	})
	return t, err
}

// Exec runs one statement.
func (t *Tx) Exec(ctx context.Context, statement string, args ...any) (err error) {
	verb, rest, _ := strings.Cut(statement, " ")
	waiting := t.kit.locate(probe.Event{Kind: probe.Waiting})
	t.kit.call(verb, rest, func() string {
		defer time.AfterFunc(blockedAfter, func() { t.kit.probe.Record(waiting) }).Stop()
		_, err = t.tx.Exec(ctx, statement, args...)
		return inWords(err)
	})
	return err
}

// Commit ends the transaction.
func (t *Tx) Commit(ctx context.Context) (err error) {
	t.kit.call("COMMIT", "", func() string {
		err = t.tx.Commit(ctx)
		return inWords(err)
	})
	return err
}

// Rollback ends the transaction. If it can't, the connection is closed, which does the same.
func (t *Tx) Rollback(ctx context.Context) {
	t.kit.call("ROLLBACK", "", func() string { return inWords(t.tx.Rollback(ctx)) })
}
