package loadgen

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"hongbao/envelope"
	"hongbao/web/api"
)

// A Fault is a kind of harm that a run can do to the service.
type Fault string

// The faults.
const (
	Kill      Fault = "kill"       // a replica exits with no goodbye
	Pause     Fault = "pause"      // a replica freezes, heartbeat and all
	Partition Fault = "partition"  // a replica is cut off from its stores
	Expire    Fault = "expire"     // a replica's ZooKeeper session ends
	DropReply Fault = "drop-reply" // a commit is applied, and its reply is lost
	ZKRestart Fault = "zk-restart" // ZooKeeper is killed and started again
)

// AllFaults lists every kind.
var AllFaults = []Fault{Kill, Pause, Partition, Expire, DropReply, ZKRestart}

// ParseFaults reads a list such as "kill,pause" or "all". The result is in the order of [AllFaults].
func ParseFaults(list string) ([]Fault, error) {
	var named []Fault
	for _, name := range strings.FieldsFunc(strings.ToLower(list), func(r rune) bool {
		return strings.ContainsRune(", ，", r)
	}) {
		switch {
		case name == "all":
			named = append(named, AllFaults...)
		case slices.Contains(AllFaults, Fault(name)):
			named = append(named, Fault(name))
		default:
			return nil, envelope.Invalid("chaos", "%.40q is no fault; use all, or some of %s", name,
				joinFaults(AllFaults))
		}
	}
	return slices.DeleteFunc(slices.Clone(AllFaults), func(f Fault) bool { return !slices.Contains(named, f) }), nil
}

func joinFaults(faults []Fault) string {
	names := make([]string, len(faults))
	for i, fault := range faults {
		names[i] = string(fault)
	}
	return strings.Join(names, ", ")
}

const (
	minFaults = 3 // a short list of faults is played several times over
	// aimMillis is how long a replica may wait to hold the lock, or to commit, before another is tried.
	aimMillis = 1000
)

// A plannedFault is one step of a run with chaos.
type plannedFault struct {
	kind    Fault
	calm    time.Duration // before it
	length  time.Duration // of a pause or a partition; for the others, a guess at the recovery
	victim  int
	holding bool // strike between reading the fund and writing it, which is the worst moment
	silent  bool // a partition loses packets, where it would refuse connections
}

func planFaults(seed uint64, kinds []Fault, replicas int) []plannedFault {
	random := rand.New(rand.NewPCG(seed, 1))
	between := func(least, most int) time.Duration {
		return time.Duration(least+random.IntN(most-least)) * time.Millisecond
	}
	var plan []plannedFault
	for len(plan) < minFaults {
		for _, i := range random.Perm(len(kinds)) {
			plan = append(plan, plannedFault{
				kind: kinds[i], calm: between(50, 400), length: between(300, 1800),
				victim: random.IntN(replicas), holding: random.IntN(4) > 0, silent: random.IntN(2) > 0,
			})
		}
	}
	return plan
}

// request is the lab call that causes the fault in a replica.
func (planned *plannedFault) request() api.Fault {
	var fault api.Fault
	switch planned.kind {
	case Kill:
		fault = api.Fault{Kind: api.Crash}
	case Pause:
		fault = api.Fault{Kind: api.Freeze, Millis: planned.length.Milliseconds()}
	case Partition:
		fault = api.Fault{Kind: api.Cut, Millis: planned.length.Milliseconds(), Silent: planned.silent}
	case Expire:
		fault = api.Fault{Kind: api.Expire}
	case DropReply:
		return api.Fault{Kind: api.DropReply, Millis: aimMillis}
	}
	if planned.holding {
		fault.HoldingMillis = aimMillis
	}
	return fault
}
