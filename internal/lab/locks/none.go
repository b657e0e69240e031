package locks

import "context"

// none lets every payer in at once.
type none struct{}

func newNone(*Kit) Lock { return none{} }

func (none) Acquire(context.Context) error { return nil }
func (none) Release(context.Context) error { return nil }
