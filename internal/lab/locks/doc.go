// Package locks holds the teaching locks, which are short Starlark scripts, and the interpreter that runs one.
//
// A script has acquire, release and perhaps guards. [Script.Try] runs the routine that they all share, and hands
// each [Call] to its caller, who has the stores: real ones in a replica, and simulated ones in the judge.
//
// Invariants:
//   - The package does no I/O, and a script can reach nothing but through its calls.
//   - A script's next call depends only on its [Names] and on the replies that it has had.
//   - Between two calls a script takes a bounded number of steps. Its memory is not bounded.
package locks
