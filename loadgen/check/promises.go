package check

import (
	"fmt"
	"slices"

	"hongbao/envelope"
	"hongbao/web/api"
)

// checks turns the evidence into checks. Part of a ledger can show that a
// promise was broken, but only the whole can show that one was kept.
func (a *audit) checks(toldCents envelope.Cents, whole bool) []Check {
	least, most := a.terms.bounds()
	checks := []Check{a.neverOverpaid(toldCents)}
	if whole {
		checks = append(checks, a.drainedExactly())
	}
	checks = append(checks, a.paidTwice.or(EachUserOnce, "nobody was paid twice"))
	if a.history != nil {
		checks = append(checks, a.wrongAnswer.or(AnswersInLedger, "the ledger bears out every answer"))
	}
	if a.history != nil && !a.history.Shared {
		checks = append(checks, a.unasked.or(NothingUnasked, "everyone in the ledger asked"))
	}
	checks = append(checks, a.outOfBounds.or(WithinBounds, "every share is from %s to %s", least, most))
	if a.history != nil {
		checks = append(checks, a.noEarlyEmpty(whole))
	}
	if whole {
		checks = append(checks, a.totalsAgree())
	}
	if !a.terms.teaching() {
		checks = append(checks, a.outOfOrder.or(SeqWithoutGaps, "seq counts from 1 with no gap"))
	}
	return slices.DeleteFunc(checks, func(c Check) bool { return c.OK && !whole })
}

func (a *audit) neverOverpaid(toldCents envelope.Cents) Check {
	total := a.terms.TotalCents
	cause := a.firstOverpay + " is the first too many"
	if a.sameSeq != "" {
		cause = a.sameSeq
	}
	switch {
	case a.cents > total:
		return failed(NeverOverpaid, "the ledger pays %s of %s, which is %s too much; %s", a.cents, total,
			a.cents-total, cause)
	case toldCents > total:
		return failed(NeverOverpaid, "users were told %s of %s, which is %s too much", toldCents, total,
			toldCents-total)
	case a.rows > a.terms.Shares:
		return failed(NeverOverpaid, "the ledger has %d claims for %d shares; %s", a.rows, a.terms.Shares, cause)
	}
	return passed(NeverOverpaid, "the ledger pays %s of %s", a.cents, total)
}

// state is what the ledger says of the envelope. Only of an expiry does it hold no trace.
func (a *audit) state() envelope.State {
	switch {
	case a.rows >= a.terms.Shares || a.cents >= a.terms.TotalCents:
		return envelope.Drained
	case a.totals.State == envelope.Expired:
		return envelope.Expired
	}
	return envelope.Open
}

func (a *audit) drainedExactly() Check {
	total, shares := a.terms.TotalCents, a.terms.Shares
	sofar := fmt.Sprintf("%d claims for %d shares pay %s of %s", a.rows, shares, a.cents, total)
	switch {
	case a.state() == envelope.Drained || a.totals.State == envelope.Drained:
		if a.rows != shares || a.cents != total {
			return failed(DrainedExactly, "the envelope is drained, but %s", sofar)
		}
		return passed(DrainedExactly, "all %d shares add up to exactly %s", shares, total)
	case a.state() == envelope.Expired:
		if a.totals.RefundedCents != total-a.cents {
			return failed(DrainedExactly, "the envelope expired, and %s, but %s was refunded", sofar,
				a.totals.RefundedCents)
		}
		return passed(DrainedExactly, "expired: %s, and the other %s was refunded", sofar, total-a.cents)
	}
	least, most := a.terms.bounds()
	if rest, left := total-a.cents, envelope.Cents(shares-a.rows); rest/left < least || (rest-1)/left >= most {
		return failed(DrainedExactly, "%s, and the rest cannot make %d shares of %s to %s", sofar, left, least, most)
	}
	return passed(DrainedExactly, "still open: %s", sofar)
}

func (a *audit) noEarlyEmpty(whole bool) Check {
	empty, expired := a.history.firstEmpty, a.history.firstExpired
	switch {
	case whole && empty != nil && a.rows < a.terms.Shares:
		return failed(NoEarlyEmpty, `%q heard "empty", but only %d of %d shares are in the ledger`, empty.User, a.rows,
			a.terms.Shares)
	case whole && expired != nil && a.state() != envelope.Expired:
		return failed(NoEarlyEmpty, `%q heard "expired", but the envelope is %s`, expired.User, a.state())
	}
	return a.paidLate.or(NoEarlyEmpty, "nobody was turned away while a share remained")
}

func (a *audit) totalsAgree() Check {
	remaining, refunded := max(a.terms.TotalCents-a.cents, 0), envelope.Cents(0)
	if a.state() == envelope.Expired {
		remaining, refunded = 0, remaining
	}
	if stated := TermsOf(a.totals); stated != a.terms {
		return failed(TotalsAgree, "the server gives the terms as %+v, but they were %+v", stated, a.terms)
	}
	for _, field := range []struct {
		name          string
		stated, found any
	}{
		{"paid", a.totals.PaidCents, a.cents},
		{"claimed", a.totals.Claimed, a.rows},
		{"remaining", a.totals.RemainingCents, remaining},
		{"refunded", a.totals.RefundedCents, refunded},
		{"state", a.totals.State, a.state()},
		{"best luck", describeLuck(a.totals.BestLuck), describeLuck(a.bestLuck())},
	} {
		if field.stated != field.found {
			return failed(TotalsAgree, "the server gives %s as %v, but by the ledger it is %v", field.name,
				field.stated, field.found)
		}
	}
	return passed(TotalsAgree, "the server's totals and best luck match the ledger")
}

func (a *audit) bestLuck() *api.Claim {
	if a.state() == envelope.Open || a.rows == 0 {
		return nil
	}
	return &a.best
}

func describeLuck(claim *api.Claim) string {
	if claim == nil {
		return "nobody's"
	}
	return fmt.Sprintf("%s to %q with seq %d", claim.Cents, claim.User, claim.Seq)
}
