// Package teller pays claims by the lock turn: a replica takes an envelope's lock
// once for all the claims that wait in it, and pays them with one fenced write.
// There is no batching timer; what arrives during one turn goes into the next.
//
// Its invariants:
//   - Every outcome comes from a fund that is known to be committed.
//   - A user is drawn for, or refused, only when their slot is indexed through the
//     last claim of that same fund, tail included.
//   - A caller hears [ErrBusy] only if no write that carried its claim can have been applied.
//   - No answer comes from what was read over an earlier connection, unless the ledger is shown to continue it.
package teller
