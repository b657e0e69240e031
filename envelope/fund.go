package envelope

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// State says whether an envelope still pays.
type State string

// The states. Drained and Expired are final.
const (
	Open    State = "open"
	Drained State = "drained"
	Expired State = "expired"
)

// A Fund is the part of an envelope that changes. It is a value: copy it to try a turn.
type Fund struct {
	PaidCents      Cents
	RemainingCents Cents
	RefundedCents  Cents
	Claimed        int64
	Best           Claim // the largest claim so far, the earliest on a tie
}

// NewFund returns the fund of an envelope that nobody has opened.
func NewFund(t *Terms) Fund { return Fund{RemainingCents: t.TotalCents} }

// State needs no terms, because an open fund holds at least a cent for each share left.
func (f *Fund) State() State {
	switch {
	case f.RefundedCents > 0:
		return Expired
	case f.RemainingCents == 0:
		return Drained
	}
	return Open
}

// Refusal is what a newcomer hears from a fund that is no longer open.
func (f *Fund) Refusal() Outcome {
	if f.State() == Expired {
		return TooLate
	}
	return Empty
}

// Pay draws the next share of an open fund, and fills in the claim's Cents and Seq.
func (f *Fund) Pay(t *Terms, random *rand.Rand, claim *Claim) {
	claim.Cents = t.draw(random, f.RemainingCents, t.Shares-f.Claimed)
	f.Claimed++
	claim.Seq = f.Claimed
	f.PaidCents += claim.Cents
	f.RemainingCents -= claim.Cents
	if claim.Cents > f.Best.Cents {
		f.Best = *claim
	}
}

// Overdue reports whether the fund is still open past its deadline.
func (f *Fund) Overdue(t *Terms, now time.Time) bool {
	return f.State() == Open && !now.Before(t.ExpiresAt())
}

// Expire refunds whatever remains.
func (f *Fund) Expire() {
	f.RefundedCents += f.RemainingCents
	f.RemainingCents = 0
}

// Check returns an error unless the amounts add up to the total, and the shares left can be paid within the bounds.
func (f *Fund) Check(t *Terms) error {
	for _, part := range []Cents{f.PaidCents, f.RemainingCents, f.RefundedCents} {
		if part < 0 || part > t.TotalCents {
			return fmt.Errorf("the fund holds an amount of %s, outside its total of %s", part, t.TotalCents)
		}
	}
	if f.PaidCents+f.RemainingCents+f.RefundedCents != t.TotalCents || (f.RefundedCents > 0 && f.RemainingCents > 0) {
		return fmt.Errorf("paid %s, remaining %s and refunded %s do not balance a total of %s",
			f.PaidCents, f.RemainingCents, f.RefundedCents, t.TotalCents)
	}
	left := *t
	left.TotalCents, left.Shares = f.RemainingCents+f.RefundedCents, t.Shares-f.Claimed
	drained := left.Shares == 0 && left.TotalCents == 0
	if !drained && (f.Claimed < 0 || left.Shares < 1 || left.checkBounds() != nil) {
		return fmt.Errorf("the unpaid %s cannot be divided among the %d shares left", left.TotalCents, left.Shares)
	}
	return nil
}
