package judge

import (
	"fmt"
	"slices"

	"hongbao/internal/lab/locks"
)

// The limits of [Options], and the usual bound.
const (
	MaxPayers     = 4
	MaxFaults     = 6
	DefaultPayers = 3
	DefaultFaults = 2
)

// Options say which schedules count, and by what rules.
type Options struct {
	Payers    int    `json:"payers"`
	MaxFaults int    `json:"max_faults"` // in one schedule
	Faults    []Kind `json:"faults"`

	Lockless bool          `json:"lockless,omitempty"`
	OwnFund  bool          `json:"own_fund,omitempty"`
	Without  []locks.Means `json:"without,omitempty"`
}

// Faults lists every kind. The first three are the usual ones.
var Faults = []Kind{Crash, Freeze, Hang, Resend, Failover, Clock}

// OptionsFor returns the usual bound, under the rules of a strategy or an exercise.
func OptionsFor(rules locks.Rules) Options {
	o := Options{DefaultPayers, DefaultFaults, Faults[:3], rules.Lockless, rules.OwnFund, rules.Without}
	if rules.Faults != nil {
		o.Faults = nil
	}
	for _, name := range rules.Faults {
		o.Faults = append(o.Faults, Kind(name))
	}
	return o
}

// Check returns an error that begins with the name of the option at fault.
func (o *Options) Check() error {
	if i := slices.IndexFunc(o.Faults, func(k Kind) bool { return !slices.Contains(Faults, k) }); i >= 0 {
		return fmt.Errorf("faults: %.40q is unknown; use some of %v", o.Faults[i], Faults)
	}
	switch {
	case o.Payers < 2 || o.Payers > MaxPayers:
		return fmt.Errorf("payers: must be from 2 to %d", MaxPayers)
	case o.MaxFaults < 0 || o.MaxFaults > MaxFaults:
		return fmt.Errorf("max-faults: must be from 0 to %d", MaxFaults)
	}
	return nil
}

// maxTries is how many a payer may need: each other payer's write and each fault can spoil one.
func (o *Options) maxTries() int { return o.Payers + o.MaxFaults }
