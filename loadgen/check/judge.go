package check

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"hongbao/envelope"
	"hongbao/web/api"
)

// A Verdict is pass, fail or unknown.
type Verdict string

// The verdicts.
const (
	Pass      Verdict = "pass"
	Fail      Verdict = "fail"    // a promise was broken
	Undecided Verdict = "unknown" // nothing was seen to break, but too little was seen
)

// The names of the checks, in the order in which they are reported.
const (
	NeverOverpaid   = "never-overpaid"
	DrainedExactly  = "drained-exactly"
	EachUserOnce    = "each-user-once"
	AnswersInLedger = "answers-in-ledger" // needs a history
	NothingUnasked  = "nothing-unasked"   // needs a history that is not shared
	WithinBounds    = "within-bounds"
	NoEarlyEmpty    = "no-early-empty" // needs a history
	TotalsAgree     = "totals-agree"
	SeqWithoutGaps  = "seq-without-gaps" // not promised by a teaching strategy
)

// Terms are the part of an envelope's terms that the checks need.
type Terms struct {
	ID         string         `json:"id"`
	TotalCents envelope.Cents `json:"total_cents"`
	Shares     int64          `json:"shares"`
	Split      envelope.Split `json:"split"`
	MinCents   envelope.Cents `json:"min_cents"`
	MaxCents   envelope.Cents `json:"max_cents,omitempty"`
	Strategy   string         `json:"strategy"`
}

// TermsOf returns the terms of an envelope.
func TermsOf(e api.Envelope) Terms {
	return Terms{ID: e.ID, TotalCents: e.TotalCents, Shares: e.Shares, Split: e.Split, MinCents: e.MinCents,
		MaxCents: e.MaxCents, Strategy: e.Strategy}
}

func (t *Terms) teaching() bool { return t.Strategy != envelope.Batched }

// A Ledger is what the server holds after the last answer of the history.
type Ledger struct {
	Envelope api.Envelope                  // the server's own totals, as of the last claim in Pages
	Pages    iter.Seq2[[]api.Claim, error] // every claim, in order; read once, and no page is kept
}

// NewLedger returns a ledger whose claims are all in memory.
func NewLedger(totals api.Envelope, claims []api.Claim) Ledger {
	return Ledger{totals, func(yield func([]api.Claim, error) bool) { yield(claims, nil) }}
}

// Unreadable returns a ledger that could not be read. The history alone may still show a broken promise.
func Unreadable(err error) Ledger {
	return Ledger{Pages: func(yield func([]api.Claim, error) bool) { yield(nil, err) }}
}

// A Check is one promise, tested. The detail of a failure is its first case.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// A Judgement is a verdict with its grounds.
type Judgement struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"` // why the verdict is unknown

	// These count each user of the history once. With no history they come from the ledger.
	PaidCents envelope.Cents `json:"paid_cents"`
	Winners   int64          `json:"winners"`
	Empty     int64          `json:"empty"`
	Expired   int64          `json:"expired"`
	Unknown   int64          `json:"unknown"` // never got an outcome

	LedgerCents  envelope.Cents `json:"ledger_cents"`
	LedgerClaims int64          `json:"ledger_claims"`
	Replicas     int            `json:"replicas"` // those that paid

	Checks []Check `json:"checks"` // a check that could not be made is left out
}

// Failures returns the checks that failed.
func (j *Judgement) Failures() []Check {
	return slices.DeleteFunc(slices.Clone(j.Checks), func(c Check) bool { return c.OK })
}

// Judge tests every promise that the history and the ledger can show. The history may be nil.
func Judge(terms Terms, history *History, ledger Ledger) Judgement {
	a := newAudit(terms, history, ledger.Envelope)
	return a.judgement(a.read(ledger.Pages), history)
}

const nobodyPaid = "nobody was paid, so no promise was put to the test"

// judgement is given the error, if any, with which the ledger ended.
func (a *audit) judgement(err error, history *History) Judgement {
	j := Judgement{Verdict: Pass, LedgerCents: a.cents, LedgerClaims: a.rows, Replicas: len(a.replicas)}
	if history == nil {
		j.PaidCents, j.Winners = a.cents, int64(a.strangers.size)
	} else {
		a.countUsers(&j)
	}
	j.Checks = a.checks(j.PaidCents, err == nil)
	switch {
	case len(j.Failures()) > 0:
		j.Verdict = Fail
	case err != nil:
		j.Verdict, j.Reason = Undecided, fmt.Sprintf("the ledger could not be read to its end: %v", err)
	case a.overflowed:
		j.Verdict, j.Reason = Undecided, fmt.Sprintf("there are more users than the limit of %d", MaxUsers)
	case j.Winners == 0:
		j.Verdict, j.Reason = Undecided, nobodyPaid
	}
	return j
}

// evidence keeps the first case of a broken promise, and counts the rest.
type evidence struct {
	first string
	cases int64
}

// add takes a function so that ten million cases cost one description.
func (e *evidence) add(describe func() string) {
	if e.cases == 0 {
		e.first = describe()
	}
	e.cases++
}

// or returns the check as failed if there is evidence, and else as passed with the given detail.
func (e evidence) or(name, format string, args ...any) Check {
	switch e.cases {
	case 0:
		return passed(name, format, args...)
	case 1:
		return failed(name, "%s", e.first)
	}
	return failed(name, "%s (the first of %d cases)", e.first, e.cases)
}

func passed(name, format string, args ...any) Check {
	return Check{Name: name, OK: true, Detail: fmt.Sprintf(format, args...)}
}

func failed(name, format string, args ...any) Check {
	return Check{Name: name, Detail: fmt.Sprintf(format, args...)}
}

// plus sticks at the largest amount, so that absurd claims cannot wrap round to an honest sum.
func plus(sum, cents envelope.Cents) envelope.Cents {
	if cents > 0 && sum > math.MaxInt64-cents {
		return math.MaxInt64
	}
	return sum + cents
}
