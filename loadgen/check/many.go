package check

import (
	"fmt"
	"slices"
)

// Many adds up the judgements of several envelopes. The zero value is ready.
type Many struct {
	Unread error // why the first ledger that could not be read could not

	sum      Judgement
	replicas map[string]bool
	counts   []checkCount // for each of sum.Checks
}

type checkCount struct{ made, failed int }

// Judge is like the function [Judge], for one more envelope.
func (m *Many) Judge(terms Terms, history *History, ledger Ledger) {
	a := newAudit(terms, history, ledger.Envelope)
	err := a.read(ledger.Pages)
	if m.Unread == nil {
		m.Unread = err
	}
	if m.replicas == nil {
		m.replicas = map[string]bool{}
	}
	for replica := range a.replicas {
		m.replicas[replica] = true
	}
	j, sum := a.judgement(err, history), &m.sum
	sum.PaidCents, sum.LedgerCents = plus(sum.PaidCents, j.PaidCents), plus(sum.LedgerCents, j.LedgerCents)
	sum.Winners, sum.LedgerClaims = sum.Winners+j.Winners, sum.LedgerClaims+j.LedgerClaims
	sum.Empty, sum.Expired, sum.Unknown = sum.Empty+j.Empty, sum.Expired+j.Expired, sum.Unknown+j.Unknown
	if sum.Reason == "" && j.Reason != "" && j.Reason != nobodyPaid {
		sum.Reason = fmt.Sprintf("envelope %s: %s", terms.ID, j.Reason)
	}
	for _, c := range j.Checks {
		i := slices.IndexFunc(sum.Checks, func(other Check) bool { return other.Name == c.Name })
		if i < 0 {
			i, sum.Checks, m.counts = len(sum.Checks), append(sum.Checks, c), append(m.counts, checkCount{})
		}
		if m.counts[i].made++; !c.OK {
			if m.counts[i].failed++; m.counts[i].failed == 1 {
				sum.Checks[i] = failed(c.Name, "envelope %s: %s", terms.ID, c.Detail)
			}
		}
	}
}

// Judgement fails if any envelope did. A failed check has the first envelope's evidence.
func (m *Many) Judgement() Judgement {
	j := m.sum
	j.Replicas, j.Checks = len(m.replicas), slices.Clone(j.Checks)
	for i, count := range m.counts {
		if c := &j.Checks[i]; c.OK {
			c.Detail = fmt.Sprintf("holds in each of %d envelopes", count.made)
		} else {
			c.Detail += fmt.Sprintf("; it fails in %d of %d envelopes", count.failed, count.made)
		}
	}
	switch {
	case len(j.Failures()) > 0:
		j.Verdict, j.Reason = Fail, ""
	case j.Reason != "":
		j.Verdict = Undecided
	case j.Winners == 0:
		j.Verdict, j.Reason = Undecided, nobodyPaid
	default:
		j.Verdict = Pass
	}
	return j
}
