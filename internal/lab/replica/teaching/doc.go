// Package teaching pays a teaching envelope in one replica. It runs the lock's script once for each try at a claim,
// answers its calls from real stores, and tells a probe of each.
//
// It does for a script only what a client library would: it sends a call again after a lost reply, and
// withdraws a try that has waited too long. All else that goes wrong is the lock's own doing.
package teaching
