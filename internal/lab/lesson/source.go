package lesson

import (
	"hongbao"
	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
)

// source returns the code that the steps are shown in. The lock turn has no routine, and its events know their lines.
func (s *script) source() (file string, shown locks.Shown) {
	if s.lock != nil {
		return s.lock.File, locks.WithRoutine(s.lock.Source)
	}
	if strategy, _ := locks.Find(s.strategy); strategy.Script() != nil {
		return strategy.Script().File, locks.WithRoutine(strategy.Script().Source)
	}
	return hongbao.TurnFile, locks.Shown{Text: hongbao.TurnSource}
}

// pointAtRoutine gives their lines to the steps that are not the script's own.
func pointAtRoutine(steps []Step, shown locks.Shown) {
	lines := map[probe.Kind]int{
		probe.Locked: shown.Acquire, probe.Read: shown.Read, probe.Wrote: shown.Write, probe.Unlocking: shown.Release,
	}
	for i, step := range steps {
		if line := lines[step.Kind]; line > 0 {
			steps[i].Line = line
		} else if step.Line == 0 {
			steps[i].File = ""
		}
	}
}
