package gateway

import (
	"context"
	"slices"
	"strconv"
	"time"

	"hongbao/envelope"
	"hongbao/web/api"
)

const (
	roomEnvelopes = 6
	recentClaims  = 12
	// roomInterval is the fixed rate of summaries, however fast claims come.
	roomInterval = 100 * time.Millisecond
	// restInterval is the rate while no envelope is open, and nothing passes the gateway.
	restInterval = time.Second
)

// roomEntry is the board's entry "room".
type roomEntry struct {
	Envelopes []string `json:"envelopes"` // newest first; each has an entry "envelope/<id>"
	Phones    int      `json:"phones"`
	Ready     bool     `json:"ready"` // false while no replica answers, and the rest is stale
}

// A liveEnvelope is an envelope with the end of its ledger.
type liveEnvelope struct {
	api.Envelope
	Recent []api.Claim `json:"recent"`
}

// watchRoom keeps the newest listed envelopes on the board. It asks with no token,
// so it can't publish an unlisted one.
func (g *Gateway) watchRoom() {
	guest := &api.Client{URL: g.any.URL, HTTP: g.any.HTTP}
	var shown []liveEnvelope
	var ready bool
	var readAt time.Time
	g.every(roomInterval, func(ctx context.Context, present attendance) {
		if present == (attendance{}) {
			return
		}
		open := slices.ContainsFunc(shown, func(e liveEnvelope) bool { return e.State == envelope.Open })
		if g.stirred.Swap(false) || open || time.Since(readAt) >= restInterval {
			fresh, err := readRoom(ctx, guest, shown)
			if ready, readAt = err == nil, time.Now(); ready {
				shown = fresh
			}
		}
		room := roomEntry{Envelopes: []string{}, Phones: present.phones, Ready: ready}
		entries := map[string]any{"room": &room}
		for _, live := range shown {
			room.Envelopes = append(room.Envelopes, live.ID)
			entries["envelope/"+live.ID] = live
		}
		if len(shown) > 0 {
			g.onStage.Store(&shown[0].ID)
		}
		g.board.showAll(entries)
	})
}

// readRoom reads the latest claims only of envelopes that have new ones.
func readRoom(ctx context.Context, guest *api.Client, before []liveEnvelope) ([]liveEnvelope, error) {
	list, err := guest.Envelopes(ctx, "", roomEnvelopes)
	if err != nil {
		return nil, err
	}
	var room []liveEnvelope
	for _, found := range list.Envelopes {
		live := liveEnvelope{found, []api.Claim{}}
		if i := slices.IndexFunc(before, func(e liveEnvelope) bool { return e.ID == found.ID && e.Claimed == found.Claimed }); i >= 0 {
			live.Recent = before[i].Recent
		} else if found.Claimed > 0 {
			skip := max(0, found.Claimed-recentClaims)
			page, err := guest.Claims(ctx, found.ID, strconv.FormatInt(skip, 10), int(found.Claimed-skip))
			if api.CodeOf(err) == api.NotFound {
				continue // deleted since it was listed
			} else if err != nil {
				return nil, err
			}
			live.Recent = append(live.Recent, page.Claims...)
		}
		room = append(room, live)
	}
	return room, nil
}
