package check

import (
	"fmt"
	"math"
	"strings"
	"time"

	"hongbao/envelope"
)

// What a client may be left with, beside the outcomes of [envelope].
const (
	Busy    envelope.Outcome = "busy"    // refused, and promised not to have been paid
	Unknown envelope.Outcome = "unknown" // maybe paid: a 503 "unknown", a timeout or a broken connection
)

// An Answer is how one request ended for one user. Record every attempt, also
// one that is tried again, since any of them may be the one that was paid.
type Answer struct {
	User    string
	Outcome envelope.Outcome
	Cents   envelope.Cents
	Seq     int64
	// Sent is taken before the request and Done after the reply, on one monotonic
	// clock. They only order the requests; left at zero, they order nothing.
	Sent time.Duration
	Done time.Duration
}

// A History is what clients were told, boiled down to one small record per user.
// The order of recording makes no difference to the verdict. The zero value is
// ready. It is not safe for concurrent use.
type History struct {
	// Shared says that others may have claimed from the envelope too, so that the
	// ledger may name users that the history does not.
	Shared bool

	users        roster[record]
	overflowed   bool
	firstEmpty   *Answer
	firstExpired *Answer
	paidTwice    evidence
}

type record struct {
	cents     envelope.Cents
	firstSent time.Duration // of the requests that may have paid the user
	seq       int32
	heard     heard
}

// heard is the set of outcomes that one user got.
type heard uint8

const (
	heardWon heard = 1 << iota
	heardRepeat
	heardEmpty
	heardExpired
	heardUnknown

	heardPaid    = heardWon | heardRepeat
	heardRefusal = heardEmpty | heardExpired
)

// Record adds answers to the history. An outcome that it does not know counts as [Unknown].
func (h *History) Record(answers ...Answer) {
	for i := range answers {
		answer := &answers[i]
		user, isNew := h.users.add(answer.User)
		if user == nil {
			h.overflowed = true
			continue
		}
		if isNew {
			user.firstSent = math.MaxInt64
		}
		switch answer.Outcome {
		case Busy:
			continue
		case envelope.Won, envelope.Repeat:
			h.recordPayment(user, answer)
		case envelope.Empty:
			user.heard |= heardEmpty
			keepEarliest(&h.firstEmpty, answer)
		case envelope.TooLate:
			user.heard |= heardExpired
			keepEarliest(&h.firstExpired, answer)
		default:
			user.heard |= heardUnknown
		}
		user.firstSent = min(user.firstSent, answer.Sent)
	}
}

func (h *History) recordPayment(user *record, answer *Answer) {
	seq := narrow(answer.Seq)
	switch {
	case user.heard&heardPaid == 0:
		user.cents, user.seq = answer.Cents, seq
	case user.cents != answer.Cents || user.seq != seq:
		h.paidTwice.add(func() string {
			return fmt.Sprintf("%q was told %s with seq %d, and also %s with seq %d", answer.User, user.cents, user.seq,
				answer.Cents, answer.Seq)
		})
	case user.heard&heardWon != 0 && answer.Outcome == envelope.Won:
		h.paidTwice.add(func() string {
			return fmt.Sprintf(`%q was told "won" twice, for %s; the second answer must be "repeat"`, answer.User,
				user.cents)
		})
	}
	if answer.Outcome == envelope.Won {
		user.heard |= heardWon
	} else {
		user.heard |= heardRepeat
	}
}

func keepEarliest(earliest **Answer, answer *Answer) {
	if *earliest == nil || answer.Done < (*earliest).Done {
		kept := *answer
		kept.User = strings.Clone(kept.User)
		*earliest = &kept
	}
}

// narrow turns a seq that no ledger can hold into one that no ledger may hold.
func narrow(seq int64) int32 {
	if int64(int32(seq)) != seq {
		return -1
	}
	return int32(seq)
}
