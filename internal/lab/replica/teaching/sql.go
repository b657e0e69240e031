package teaching

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
)

// blockedAfter is when a statement counts as waiting, since PostgreSQL does not tell its client.
const blockedAfter = 100 * time.Millisecond

// The advisory lock is there because two replicas that create one table at once collide, IF NOT EXISTS or not.
const createTable = `SELECT pg_advisory_xact_lock(hashtext('hongbao_locks'));
CREATE TABLE IF NOT EXISTS hongbao_locks (key text PRIMARY KEY)`

func (p *Payer) needsRow() bool { return slices.Contains(p.lock.Needs(), locks.NeedsPostgres) }

// prepare makes the envelope's row, if its lock needs one.
func (p *Payer) prepare(ctx context.Context) error {
	if !p.needsRow() {
		return nil
	}
	_, err := p.stores.sql.Exec(ctx, createTable)
	if err == nil {
		_, err = p.stores.sql.Exec(ctx, "INSERT INTO hongbao_locks VALUES ($1) ON CONFLICT DO NOTHING", keyOf(p.terms))
	}
	if err != nil {
		return fmt.Errorf("making the envelope's row in PostgreSQL: %w", err)
	}
	return nil
}

// Forget removes what a deleted envelope's lock has left outside ZooKeeper, through stores that are still open.
func (p *Payer) Forget(ctx context.Context, stores *Stores) error {
	err := p.forgetKeys(ctx, stores)
	if err == nil && p.needsRow() {
		_, err = stores.sql.Exec(ctx, "DELETE FROM hongbao_locks WHERE key = $1", keyOf(p.terms))
	}
	return err
}

// sql runs a statement on the try's own connection.
func (t *try) sql(call *locks.Call) (err error) {
	if t.database == nil {
		if t.database, err = t.stores.sql.Acquire(t.ctx); err != nil {
			return err
		}
	}
	var arguments []any
	statement, waiting := strings.Join(call.Words, " "), t.event(probe.Waiting)
	if statement == locks.ForUpdate {
		arguments = []any{t.names.Key}
		defer time.AfterFunc(blockedAfter, func() { t.probe.Record(waiting) }).Stop()
	}
	_, err = t.database.Exec(t.ctx, statement, arguments...)
	return err
}

// hangUp gives the connection back. The pool closes one that is still in a transaction, which frees its row.
func (t *try) hangUp() {
	if t.database != nil {
		t.database.Release()
	}
}
