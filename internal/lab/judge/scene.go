package judge

import (
	"cmp"
	"strings"

	"hongbao/envelope"
	"hongbao/internal/lab/locks"
)

// A Scene is a move, and all that there is to see after it.
type Scene struct {
	Offer
	Text locks.Text `json:"text"`
	// Call goes from the payer to the store, and Reply comes back. Without a call, Reply is what the store has lost.
	Call  locks.Text `json:"call,omitzero"`
	Reply locks.Text `json:"reply,omitzero"`
	Line  int        `json:"line,omitempty"`
	Op    locks.Op   `json:"op,omitempty"`

	Payers         []PayerView    `json:"payers"`
	Entries        []Entry        `json:"entries"`
	RemainingCents envelope.Cents `json:"remaining_cents"`
	PaidCents      envelope.Cents `json:"paid_cents"`
	TotalCents     envelope.Cents `json:"total_cents"`

	Broken     []Breach `json:"broken,omitempty"`
	Next       []Offer  `json:"next"`
	FaultsLeft int      `json:"faults_left"`
}

// An Offer is a move with its code.
type Offer struct {
	Move
	Code string `json:"code"`
}

// A Breach is a broken rule, and what is wrong.
type Breach struct {
	Rule Rule       `json:"rule"`
	Text locks.Text `json:"text"`
}

// A PayerView is one payer in a scene.
type PayerView struct {
	// Doing is idle, asking, waiting, holding, believing, releasing or paid. Only one who has lapsed merely believes.
	Doing string `json:"doing"`
	Fault Kind   `json:"fault,omitempty"`
	Line  int    `json:"line,omitempty"` // of its next call
	// ReadCents is the fund as it has read it, until it writes.
	ReadCents *envelope.Cents `json:"read_cents,omitempty"`
}

// An Entry is a key, a node or the row.
type Entry struct {
	Store       string `json:"store"`
	Name        string `json:"name"`
	Value       string `json:"value,omitempty"`
	LeaseMillis int64  `json:"lease_ms,omitempty"`
	Owner       string `json:"owner,omitempty"` // with whose session or connection it goes
}

// A stage draws the scenes of one game.
type stage struct {
	*Model
	shown locks.Shown
	paid  envelope.Cents
	read  [MaxPayers]*envelope.Cents
}

func (g *stage) opening(s *state) Scene {
	scene := Scene{
		Offer: Offer{Move: Move{Payer: NoPayer}}, Entries: entriesOf(g.worlds[s.world]), Next: []Offer{},
		RemainingCents: left(g.worlds[s.world].node(fundPath).Node), PaidCents: g.paid, TotalCents: total,
		FaultsLeft: g.options.MaxFaults - int(s.faults),
	}
	for i := range g.options.Payers {
		scene.Payers = append(scene.Payers, g.view(s, i))
	}
	for _, move := range g.moves(s, nil) {
		scene.Next = append(scene.Next, Offer{move, move.Code()})
	}
	return scene
}

func (g *stage) after(step Step, e effect, before, s *state) Scene {
	var call, reply locks.Text
	line := 0
	if e.made != nil && e.err == nil {
		call, reply = g.exchange(e, step.Payer)
		if line = g.lineOf(e.made.call); step.Kind == Resend {
			reply = say("the reply is lost", "回复丢了")
		} else if s.payers[step.Payer].flags.has(watchSet) {
			reply = locks.Text{}
		}
	} else {
		reply = lossesOf(g.worlds[before.world], g.worlds[s.world])
	}
	scene := g.opening(s)
	scene.Offer, scene.Text, scene.Op = Offer{step.Move, step.Code()}, step.Text, step.Op
	scene.Call, scene.Reply, scene.Line = call, reply, line
	return scene
}

// exchange puts a call and its reply into a few words, and follows the money.
func (g *stage) exchange(e effect, payer int) (call, reply locks.Text) {
	switch c := e.made.call; c.Op {
	case locks.Read:
		g.read[payer] = new(left(e.reply.(locks.Node)))
		return say("read the fund", "读取余额"), locks.Verbatim(g.read[payer].String())
	case locks.Write:
		if g.read[payer], reply = nil, say("refused", "被拒绝"); e.reply == true {
			g.paid, reply = g.paid+share, say("paid %s", "发出 %s", share)
		}
		return say("write %s", "写入 %s", left(c.Fund)-share), reply
	default:
		verb, arguments := c.Show(namesOf(0, 0))
		call = locks.Verbatim(strings.TrimSpace(verb + " " + arguments))
		return call, locks.Verbatim(c.ShowReply(e.reply, namesOf(0, 0)))
	}
}

// lineOf points a write at its guard, if it has one.
func (g *stage) lineOf(c *locks.Call) int {
	return cmp.Or(c.Line, map[locks.Op]int{locks.Read: g.shown.Read, locks.Write: g.shown.Write}[c.Op])
}

func (g *stage) view(s *state, i int) PayerView {
	p, at := &s.payers[i], g.spotOf(s, i)
	view := PayerView{Doing: "asking", Fault: [...]Kind{hung: Hang, frozen: Freeze, crashed: Crash}[p.fault]}
	if at.call != nil && p.fault != crashed {
		view.Line = g.lineOf(at.call)
	}
	switch {
	case at.phase == settled:
		view.Doing = "paid"
	case !p.flags.has(begun):
		view.Doing = "idle"
	case at.phase == releasing:
		view.Doing = "releasing"
	case at.phase == holding:
		if view.ReadCents = g.read[i]; p.flags.has(lapsed) && !g.options.Lockless {
			view.Doing = "believing"
		} else if !g.options.Lockless {
			view.Doing = "holding"
		}
	case g.waits(s, i):
		view.Doing = "waiting"
	}
	if at.phase != holding {
		g.read[i] = nil
	}
	return view
}

func entriesOf(w *world) []Entry {
	names, entries := namesOf(0, 0), []Entry{}
	for _, k := range w.keys {
		store := [locks.RedisServers]string{"Redis", "Redis 1", "Redis 2"}[k.server]
		entries = append(entries, Entry{store, names.Shorten(k.name), k.value, k.leaseMillis, ""})
	}
	for _, n := range w.nodes {
		if n.path != fundPath && (n.path != lockPath || n.Data != "") {
			entries = append(entries, Entry{"ZooKeeper", names.Shorten(n.path), n.Data, 0, namesIn(n.owner).EN})
		}
	}
	if w.rowHolder != 0 {
		entries = append(entries, Entry{Store: "PostgreSQL", Name: "row", Owner: namesIn(w.rowHolder).EN})
	}
	return entries
}

func lossesOf(before, after *world) (losses locks.Text) {
	kept := map[[2]string]bool{}
	for _, entry := range entriesOf(after) {
		kept[[2]string{entry.Store, entry.Name}] = true
	}
	for _, entry := range entriesOf(before) {
		if lost := say("%s is gone.", "%s 没了。", entry.Name); !kept[[2]string{entry.Store, entry.Name}] &&
			!strings.Contains(losses.EN, lost.EN) {
			losses = losses.Then(lost)
		}
	}
	return losses
}
