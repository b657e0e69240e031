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

// forBoard keeps who got what from the guests, if the envelope has a passphrase. Those who know it ask a replica.
func (e liveEnvelope) forBoard() any {
	if !e.Protected {
		return e
	}
	hidden := liveEnvelope{e.Envelope, []api.Claim{}}
	hidden.BestLuck = nil
	return guarded{operator: e, guest: hidden}
}

// watchRoom keeps the newest listed envelopes on the board.
func (g *Gateway) watchRoom() {
	var shown []liveEnvelope
	var ready bool
	var readAt time.Time
	g.Every(roomInterval, func(ctx context.Context, present Attendance) {
		if present.Phones+present.Operators == 0 {
			return
		}
		open := slices.ContainsFunc(shown, func(e liveEnvelope) bool { return e.State == envelope.Open })
		if g.stirred.Swap(false) || open || time.Since(readAt) >= restInterval {
			fresh, err := readRoom(ctx, g.Any(), shown)
			if ready, readAt = err == nil, time.Now(); ready {
				shown = fresh
			}
		}
		room := roomEntry{Envelopes: []string{}, Phones: present.Phones, Ready: ready}
		entries := map[string]any{"room": &room}
		for _, live := range shown {
			room.Envelopes = append(room.Envelopes, live.ID)
			entries["envelope/"+live.ID] = live.forBoard()
		}
		if len(shown) > 0 {
			g.newest.Store(&shown[0].ID)
		}
		g.board.showAll(entries)
	})
}

// readRoom lists the envelopes with no token, so that it can't publish an unlisted one.
// It reads more only of those that have changed.
func readRoom(ctx context.Context, operator *api.Client, before []liveEnvelope) ([]liveEnvelope, error) {
	guest := api.Client{URL: operator.URL, HTTP: operator.HTTP}
	list, err := guest.Envelopes(ctx, "", roomEnvelopes)
	if err != nil {
		return nil, err
	}
	var room []liveEnvelope
	for _, found := range list.Envelopes {
		same := func(e liveEnvelope) bool {
			return e.ID == found.ID && e.PaidCents == found.PaidCents && e.Claimed == found.Claimed &&
				e.State == found.State
		}
		if i := slices.IndexFunc(before, same); i >= 0 {
			room = append(room, before[i])
		} else if live, err := readLive(ctx, operator, found); err == nil {
			room = append(room, live)
		} else if api.CodeOf(err) != api.NotFound { // deleted since it was listed
			return nil, err
		}
	}
	return room, nil
}

func readLive(ctx context.Context, operator *api.Client, found api.Envelope) (live liveEnvelope, err error) {
	if found.Protected && found.State != envelope.Open { // the list has left out its best luck
		if found, err = operator.Envelope(ctx, found.ID); err != nil {
			return live, err
		}
	}
	var page api.ClaimList
	if skip := max(0, found.Claimed-recentClaims); found.Claimed > 0 {
		page, err = operator.Claims(ctx, found.ID, strconv.FormatInt(skip, 10), int(found.Claimed-skip))
	}
	return liveEnvelope{found, append([]api.Claim{}, page.Claims...)}, err
}
