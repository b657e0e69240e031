// Package judge tries a lock under every schedule within a bound, on simulated stores.
//
// A few payers each pay one claim. A schedule is a list of [Move]s: one payer's next call is answered, a fault
// strikes, or time passes. [Search] goes through them breadth first, and so finds the shortest that breaks each [Rule].
// docs/judge.md describes the model.
//
// Invariants:
//   - It does no I/O, and reads a clock only through its context.
//   - A search that a cap has cut short never passes a lock.
package judge
