package labapi

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
)

// A Probe is one replica's watch on one envelope. The replica pays that envelope
// over connections of its own, so a [Cue] harms no other.
type Probe struct {
	Replica       string `json:"replica"`
	LeaseMillis   int64  `json:"lease_ms"`
	SessionMillis int64  `json:"session_ms"` // as ZooKeeper granted it
}

// An Action is something that a [Cue] has a replica do.
type Action string

// What a replica does to its own part in a probed envelope.
const (
	DoStop    Action = "stop"    // add the cue's stop point
	DoResume  Action = "resume"  // go on from a stop point: the cue's user, or with none, everybody, for good
	DoCrash   Action = "crash"   // drop every connection and all memory, and never take another step
	DoFreeze  Action = "freeze"  // stop work and links
	DoCut     Action = "cut"     // cut the links
	DoRestore Action = "restore" // end a freeze or a cut
)

// Bare ZooKeeper calls on the cue's node, which lies under the envelope's own.
const (
	DoCreate Action = "create"
	DoSet    Action = "set"
	DoWatch  Action = "watch"
	DoList   Action = "list"
)

// A Cue tells a replica what to do next in a probed envelope.
type Cue struct {
	Do     Action       `json:"do"`
	Stop   *probe.Stop  `json:"stop,omitempty"`
	User   string       `json:"user,omitempty"`
	Orders probe.Orders `json:"orders,omitzero"` // with resume

	Node       string `json:"node,omitempty"`
	Ephemeral  bool   `json:"ephemeral,omitempty"`
	Sequential bool   `json:"sequential,omitempty"`
}

// EventList is a stretch of one replica's trace.
type EventList struct {
	Events    []probe.Event `json:"events"`
	NowMicros int64         `json:"now_us"` // by the clock that the events are timed with
}

// A Lock is a script that a probe pays a teaching envelope with, in place of its strategy's.
type Lock struct {
	File   string      `json:"file"`
	Source string      `json:"source"`
	Rules  locks.Rules `json:"rules"`
}

// Probe has the replica trace an envelope and take cues for it. The lock may be nil.
func (c Client) Probe(ctx context.Context, id string, lock *Lock) (attached Probe, err error) {
	var body any
	if lock != nil {
		body = lock
	}
	err = c.Call(ctx, http.MethodPut, labPath(id)+"/probe", body, &attached)
	return attached, err
}

// Unprobe ends a probe, with the claims that are still under way in it.
func (c Client) Unprobe(ctx context.Context, id string) error {
	return c.Call(ctx, http.MethodDelete, labPath(id)+"/probe", nil, nil)
}

// Cue gives the replica one cue.
func (c Client) Cue(ctx context.Context, id string, cue Cue) error {
	return c.Call(ctx, http.MethodPost, labPath(id)+"/cues", cue, nil)
}

// Events reads the trace from the given number of events on. With wait, it gives
// the replica a second to have something new.
func (c Client) Events(ctx context.Context, id string, skip int, wait bool) (list EventList, err error) {
	query := url.Values{"cursor": {strconv.Itoa(skip)}, "wait": {strconv.FormatBool(wait)}}
	err = c.Call(ctx, http.MethodGet, labPath(id)+"/events?"+query.Encode(), nil, &list)
	return list, err
}

func labPath(id string) string { return "/api/lab/envelopes/" + url.PathEscape(id) }
