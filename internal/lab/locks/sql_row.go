package locks

import "context"

// sqlRow locks the envelope's row. PostgreSQL frees it when the transaction
// ends, or the connection does.
type sqlRow struct {
	*Kit
	tx *Tx
}

func newSQLRow(k *Kit) Lock { return &sqlRow{Kit: k} }

func (l *sqlRow) Acquire(ctx context.Context) (err error) {
	if l.tx, err = l.SQL.Begin(ctx); err != nil {
		return err
	}
	err = l.tx.Exec(ctx, "SELECT FROM hongbao_locks WHERE key = $1 FOR UPDATE", l.Key)
	if err != nil {
		l.tx.Rollback(ctx)
	}
	return err
}

func (l *sqlRow) Release(ctx context.Context) error { return l.tx.Commit(ctx) }
