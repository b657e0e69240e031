package envelope

import (
	"context"
	"iter"
)

// A Statement is an envelope as of one moment, as a bank's is of an account. Every read is answered from one.
type Statement struct {
	Terms *Terms
	Fund  *Fund
	// Claims yields at most limit claims of the ledger, after skipping some. It stops after an error.
	Claims func(ctx context.Context, after, limit int64) iter.Seq2[*Claim, error]
	// Find returns a user's claim, or nil.
	Find func(ctx context.Context, user string) (*Claim, error)
}
