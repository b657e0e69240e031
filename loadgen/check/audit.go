package check

import (
	"fmt"
	"iter"
	"strings"

	"hongbao/envelope"
	"hongbao/web/api"
)

// An audit is one pass over the ledger, gathering evidence for the checks.
type audit struct {
	terms   Terms
	history *History // nil if there is none
	totals  api.Envelope

	rows     int64
	cents    envelope.Cents
	best     api.Claim
	replicas map[string]bool

	rowOf      []uint32       // by a user's number in the history; 0 until the ledger names them
	strangers  roster[uint32] // the same for users outside the history
	overflowed bool
	firstOfSeq map[int64]api.Claim // only under a teaching strategy, whose ledger is short

	firstOverpay string
	sameSeq      string
	paidTwice    evidence
	wrongAnswer  evidence
	unasked      evidence
	outOfBounds  evidence
	paidLate     evidence
	outOfOrder   evidence
}

func newAudit(terms Terms, history *History, totals api.Envelope) *audit {
	a := &audit{
		terms: terms, history: history, totals: totals, replicas: map[string]bool{}, firstOfSeq: map[int64]api.Claim{},
	}
	if history != nil {
		a.rowOf = make([]uint32, history.users.size)
		a.paidTwice, a.overflowed = history.paidTwice, history.overflowed
	}
	return a
}

func (a *audit) read(pages iter.Seq2[[]api.Claim, error]) error {
	for page, err := range pages {
		if err != nil {
			return err
		}
		if a.rows > MaxUsers {
			return fmt.Errorf("it goes on past %d claims", MaxUsers)
		}
		for i := range page {
			a.rows++
			a.addUp(&page[i])
			a.noteSeq(&page[i])
			a.match(&page[i])
		}
	}
	a.findLostAnswers()
	return nil
}

// addUp looks at a claim's money.
func (a *audit) addUp(claim *api.Claim) {
	a.cents = plus(a.cents, claim.Cents)
	if a.firstOverpay == "" && (a.cents > a.terms.TotalCents || a.rows > a.terms.Shares) {
		a.firstOverpay = a.describe(claim)
	}
	if claim.Cents > a.best.Cents {
		a.best = *claim
	}
	if !a.replicas[claim.Replica] {
		a.replicas[strings.Clone(claim.Replica)] = true
	}
	if least, most := a.terms.bounds(); claim.Cents < least || claim.Cents > most {
		a.outOfBounds.add(func() string {
			return fmt.Sprintf("%s is outside %s to %s", a.describe(claim), least, most)
		})
	}
}

// bounds returns the least and the most that a share may be.
func (t *Terms) bounds() (least, most envelope.Cents) {
	shares := envelope.Cents(max(t.Shares, 1))
	switch {
	case t.Split == envelope.Equal:
		return t.TotalCents / shares, (t.TotalCents + shares - 1) / shares
	case t.MaxCents != 0:
		return t.MinCents, t.MaxCents
	}
	return t.MinCents, t.TotalCents
}

// noteSeq looks at a claim's seq.
func (a *audit) noteSeq(claim *api.Claim) {
	switch {
	case !a.terms.teaching() && claim.Seq != a.rows:
		a.outOfOrder.add(func() string { return fmt.Sprintf("%s has seq %d", a.describe(claim), claim.Seq) })
	case a.terms.teaching() && a.sameSeq == "":
		// Two claims with one seq were drawn from the same fund: the cause of an overpay, at its smallest.
		if first, seen := a.firstOfSeq[claim.Seq]; seen {
			a.sameSeq = fmt.Sprintf("share %d went to %q from %s and to %q from %s", claim.Seq, first.User,
				first.Replica, claim.User, claim.Replica)
		}
		a.firstOfSeq[claim.Seq] = *claim
	}
}

// match looks at a claim's user, and at what they were told.
func (a *audit) match(claim *api.Claim) {
	row, told := a.lookUp(claim.User)
	switch {
	case row == nil:
		a.overflowed = true
		return
	case *row != 0:
		a.paidTwice.add(func() string {
			return fmt.Sprintf("%s pays a user whom row %d has paid", a.describe(claim), *row)
		})
		return
	}
	*row = uint32(a.rows)
	if told == nil {
		a.unasked.add(func() string { return a.describe(claim) + " pays a user who never asked" })
		return
	}
	switch {
	case told.heard&heardPaid != 0 && (told.cents != claim.Cents || told.seq != narrow(claim.Seq)):
		a.wrongAnswer.add(func() string {
			return fmt.Sprintf("%s has seq %d, but the user was told %s with seq %d", a.describe(claim), claim.Seq,
				told.cents, told.seq)
		})
	case told.heard&heardRefusal != 0:
		a.wrongAnswer.add(func() string {
			return a.describe(claim) + " pays a user who was told that nothing was left"
		})
	case told.heard == 0:
		a.wrongAnswer.add(func() string {
			return a.describe(claim) + ` pays a user who was only told "busy", which means not paid`
		})
	default:
		a.matchRefusal(claim, told, a.history.firstEmpty)
		a.matchRefusal(claim, told, a.history.firstExpired)
	}
}

// matchRefusal catches a refusal that came too early, though the envelope did finish later.
func (a *audit) matchRefusal(claim *api.Claim, told *record, refusal *Answer) {
	// Someone who heard only "repeat" in a shared envelope may have been paid before this history began.
	paidHere := !a.history.Shared || told.heard&heardWon != 0
	if refusal != nil && paidHere && told.firstSent > refusal.Done {
		a.paidLate.add(func() string {
			return fmt.Sprintf("%q heard %q, yet %s pays a user who first asked %s later", refusal.User,
				refusal.Outcome, a.describe(claim), told.firstSent-refusal.Done)
		})
	}
}

// lookUp returns where a user's row number is kept, and their record if the history has one.
func (a *audit) lookUp(user string) (row *uint32, told *record) {
	if a.history != nil {
		if number, found := a.history.users.find(user); found {
			return &a.rowOf[number], a.history.users.value(number)
		}
	}
	row, _ = a.strangers.add(user)
	return row, nil
}

func (a *audit) findLostAnswers() {
	for number, row := range a.rowOf {
		if told := a.history.users.value(number); row == 0 && told.heard&heardPaid != 0 {
			a.wrongAnswer.add(func() string {
				return fmt.Sprintf("%q was told %s with seq %d, but is not in the ledger", a.history.users.user(number),
					told.cents, told.seq)
			})
		}
	}
}

func (a *audit) countUsers(j *Judgement) {
	for number := range a.history.users.size {
		switch told := a.history.users.value(number); {
		case told.heard&heardPaid != 0:
			j.Winners++
			j.PaidCents = plus(j.PaidCents, told.cents)
		case told.heard&heardEmpty != 0:
			j.Empty++
		case told.heard&heardExpired != 0:
			j.Expired++
		default:
			j.Unknown++
		}
	}
}

// describe names the claim that is being read.
func (a *audit) describe(claim *api.Claim) string {
	return fmt.Sprintf("row %d (%s to %q from %s)", a.rows, claim.Cents, claim.User, claim.Replica)
}
