// Package lesson plays scripted failures against replicas that run in lab mode.
//
// A script never hopes for a race: it stops a payer at a named point, and crashes,
// freezes or resumes it there. A schedule that the judge has found is played
// in the same way, move by move. The matrix takes its verdicts from the judge, and its stalls from here.
//
// The narration is written in advance, but every event, amount, stall and verdict
// comes from the replicas' traces, their answers and the checker.
//
// Each script has an envelope of its own, which the replicas pay over connections
// of its own. So any number can play side by side, beside a room's envelopes.
package lesson
