package judge

import (
	"errors"
	"fmt"
	"slices"

	"hongbao/internal/lab/locks"
)

// A payer's next call depends only on the replies that it has had. So each try has a tree from replies to the next
// call, and the script is run, again from its top, only to grow that tree.

// The names that a simulated script is given.
const (
	lockKey  = "hongbao:envelope"
	lockPath = "/envelope/lock"
	fundPath = "/envelope/fund"
)

// PayerName is what a story calls a payer: the replica that it runs on.
func PayerName(payer int) string { return fmt.Sprint("r", payer+1) }

func namesOf(payer, try int) locks.Names {
	me := fmt.Sprint(PayerName(payer), "#", try+1)
	return locks.Names{Me: me, Host: "host", Key: lockKey, Path: lockPath, FundPath: fundPath}
}

// A phase is a part of a try.
type phase uint8

const (
	acquiring phase = iota
	holding
	releasing
	settled // the claim is paid
	refused // it must start again
)

// A spot is one node of a tree: where a script stands after some replies.
type spot struct {
	call  *locks.Call // the next; nil once the try is over
	phase phase
	err   error // with which the script has failed here

	payer, try int
	replies    []any // that first led here
	next       map[any]int32
}

type rootKey struct{ payer, try int }

// A placeKey finds a wait at which a loop has come round, which is then the same spot.
type placeKey struct {
	rootKey
	place string
}

// root returns the spot at which a try begins.
func (m *Model) root(payer, try int) int32 {
	number, known := m.roots[rootKey{payer, try}]
	if !known {
		number = m.grow(&spot{payer: payer, try: try})
		m.roots[rootKey{payer, try}] = number
	}
	return number
}

// after returns the spot to which a reply leads.
func (m *Model) after(from *spot, reply any) int32 {
	number, known := from.next[reply]
	if !known {
		number = m.grow(&spot{payer: from.payer, try: from.try, replies: append(slices.Clip(from.replies), reply)})
		if from.next == nil {
			from.next = map[any]int32{}
		}
		from.next[reply] = number
	}
	return number
}

var errNoReplyYet = errors.New("the script has come to a call that it has no reply for")

// grow runs the script through a spot's replies, to learn its next call, and returns the spot's number.
func (m *Model) grow(s *spot) int32 {
	replies, place := s.replies, ""
	paid, err := m.script.Try(namesOf(s.payer, s.try), func(call *locks.Call, where locks.Place) (reply any, _ error) {
		switch {
		case s.call != nil:
			return nil, errNoReplyYet
		case call.Op == locks.Release:
			s.phase = releasing
			return nil, nil
		case call.Op == locks.Read:
			s.phase = holding
		}
		if len(replies) > 0 {
			reply, replies = replies[0], replies[1:]
			return reply, nil
		}
		if s.call = call; call.Op == locks.Wait && !m.noShortcuts {
			place = where()
		}
		return nil, errNoReplyYet
	})
	switch {
	case s.call != nil:
	case err != nil:
		s.err = err
	case paid:
		s.phase = settled
	default:
		s.phase = refused
	}
	if place != "" {
		key := placeKey{rootKey{s.payer, s.try}, place}
		if number, known := m.places[key]; known {
			return number
		}
		m.places[key] = int32(len(m.spots))
	}
	m.spots = append(m.spots, s)
	return int32(len(m.spots) - 1)
}
