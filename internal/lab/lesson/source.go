package lesson

import (
	"strings"

	"hongbao"
	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
)

// routine stands below a lock's script, so that each step has a line to point at.
const routine = `
# Every lock is used like this:
hold = acquire()
fund = read_fund()
write(pay(fund), guards(hold, fund))
release(hold)
`

// routineLines counts from the script's last line.
var routineLines = map[probe.Kind]int{probe.Locked: 3, probe.Read: 4, probe.Wrote: 5, probe.Unlocking: 6}

// source returns the code that the steps are shown in.
func (s *script) source() (file, text string) {
	if s.lock != nil {
		return s.lock.File, strings.TrimRight(s.lock.Source, "\n") + "\n" + routine
	}
	if strategy, _ := locks.Find(s.strategy); strategy.Script() != nil {
		return strategy.Script().File, strategy.Script().Source + routine
	}
	return hongbao.TurnFile, hongbao.TurnSource
}

// pointAtRoutine gives their lines to the steps that are not the script's own.
func pointAtRoutine(steps []Step, source string) {
	script, isScript := strings.CutSuffix(source, routine)
	for i, step := range steps {
		if line, known := routineLines[step.Kind]; known && isScript {
			steps[i].Line = strings.Count(script, "\n") + line
		} else if step.Line == 0 {
			steps[i].File = ""
		}
	}
}
