package faulttest

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"hongbao/envelope"
	"hongbao/loadgen/check"
	"hongbao/web/api"
)

// A model is an envelope that serves one call at a time. Amounts are random, so it
// takes them from the final ledger, and its state is how many of those rows are paid.
type model struct {
	terms api.Envelope
	rows  map[string]api.Claim
	sums  []envelope.Cents // the sum of the first so many rows
}

func newModel(terms api.Envelope, ledger []api.Claim) *model {
	m := &model{terms: terms, rows: map[string]api.Claim{}, sums: []envelope.Cents{0}}
	for i, claim := range ledger {
		m.rows[claim.User] = claim
		m.sums = append(m.sums, m.sums[i]+claim.Cents)
	}
	return m
}

func (m *model) step(claimed int64, e event) (legal bool, next int64) {
	row, inLedger := m.rows[e.User]
	told := inLedger && e.Seq == row.Seq && e.Cents == row.Cents
	paid, due := inLedger && row.Seq <= claimed, row.Seq == claimed+1
	switch {
	case e.User == "":
		sum := m.sums[claimed]
		return e.fund == envelope.Fund{Claimed: claimed, PaidCents: sum, RemainingCents: m.terms.TotalCents - sum},
			claimed
	case e.Outcome == "":
		return (paid && told) || (!paid && e.Seq == 0), claimed
	case e.Outcome == envelope.Won:
		return told && due, row.Seq
	case e.Outcome == envelope.Repeat: // after a lost reply, the very call that paid says repeat
		return told && (paid || due), max(claimed, row.Seq)
	case e.Outcome == check.Unknown:
		return paid || due, max(claimed, row.Seq)
	}
	return e.Outcome == envelope.Empty && !inLedger && claimed == m.terms.Shares, claimed
}

func (m *model) porcupine() porcupine.Model {
	return porcupine.Model{
		Init:              func() any { return int64(0) },
		Step:              func(state, input, _ any) (bool, any) { return m.step(state.(int64), input.(event)) },
		DescribeOperation: func(input, _ any) string { return fmt.Sprintf("%+v", input) },
	}
}

// operations leaves out busy claims, which must have had no effect. Of a user's
// unknown claims it keeps the earliest, which could have done all that a later one
// could, and only if it may be the one that paid: each doubles the search.
func (m *model) operations(events []event) (operations []porcupine.Operation) {
	unknown, won, paidBy := map[string]event{}, map[string]bool{}, map[string]time.Duration{}
	for _, e := range events {
		switch e.Outcome {
		case check.Busy:
			continue
		case check.Unknown:
			if earliest, seen := unknown[e.User]; !seen || e.Sent < earliest.Sent {
				unknown[e.User] = e
			}
			continue
		case envelope.Won:
			won[e.User] = true
		case envelope.Repeat:
			paidBy[e.User] = min(e.Done, cmp.Or(paidBy[e.User], never))
		}
		operations = append(operations, porcupine.Operation{Input: e, Call: int64(e.Sent), Return: int64(e.Done)})
	}
	for user, e := range unknown {
		latest := cmp.Or(paidBy[user], never) // it may take effect long after its caller gave up
		if _, inLedger := m.rows[user]; inLedger && !won[user] && e.Sent <= latest {
			operations = append(operations, porcupine.Operation{Input: e, Call: int64(e.Sent), Return: int64(latest)})
		}
	}
	return operations
}

const never = time.Duration(math.MaxInt64)

func (s *scene) requireLinearizable(ledger []api.Claim) {
	s.Helper()
	m := newModel(s.envelope, ledger)
	operations := m.operations(s.events)
	if result := porcupine.CheckOperationsTimeout(m.porcupine(), operations, time.Minute); result != porcupine.Ok {
		_, info := porcupine.CheckOperationsVerbose(m.porcupine(), operations, 10*time.Second)
		s.ok(porcupine.VisualizePath(m.porcupine(), info, filepath.Join(s.ArtifactDir(), "history.html")))
		s.Errorf("the history is not shown to be linearizable (%s); go test -artifacts keeps a picture of it", result)
	}
}

func TestTheModelRejectsBadHistories(t *testing.T) {
	m := newModel(api.Envelope{TotalCents: 100, Shares: 2},
		[]api.Claim{{User: "ann", Cents: 30, Seq: 1}, {User: "bo", Cents: 70, Seq: 2}})
	claim := func(user string, outcome envelope.Outcome, cents envelope.Cents, seq int64) event {
		return event{Answer: check.Answer{User: user, Outcome: outcome, Cents: cents, Seq: seq}}
	}
	read := func(claimed int64, paid, remaining envelope.Cents) event {
		return event{fund: envelope.Fund{Claimed: claimed, PaidCents: paid, RemainingCents: remaining}}
	}
	ann, bo := claim("ann", envelope.Won, 30, 1), claim("bo", envelope.Won, 70, 2)
	for _, c := range []struct {
		name   string
		events []event // one after another
		legal  bool
	}{
		{"a sound run", []event{read(0, 0, 100), ann, claim("ann", "", 30, 1), bo, claim("cy", envelope.Empty, 0, 0)},
			true},
		{"unknown, and paid later", []event{claim("ann", check.Unknown, 0, 0), read(0, 0, 100), read(1, 30, 70)}, true},
		{"a stale read", []event{ann, read(0, 0, 100)}, false},
		{"a read that goes back", []event{claim("ann", check.Unknown, 0, 0), read(1, 30, 70), read(0, 0, 100)}, false},
		{"a stale look-up", []event{ann, claim("ann", "", 0, 0)}, false},
		{"books that do not balance", []event{ann, read(1, 30, 71)}, false},
		{"won twice", []event{ann, ann}, false},
		{"a repeat of another amount", []event{ann, claim("ann", envelope.Repeat, 31, 1)}, false},
		{"an answer that is not in the ledger", []event{claim("cy", envelope.Won, 30, 1)}, false},
		{"empty too early", []event{ann, claim("cy", envelope.Empty, 0, 0), bo}, false},
		{"busy, yet paid", []event{claim("ann", check.Busy, 0, 0), bo}, false},
	} {
		for i := range c.events {
			c.events[i].Sent, c.events[i].Done = time.Duration(2*i), time.Duration(2*i+1)
		}
		if legal := porcupine.CheckOperations(m.porcupine(), m.operations(c.events)); legal != c.legal {
			t.Errorf("%s: linearizable is %t", c.name, legal)
		}
	}
}
