package main

import (
	"fmt"
	"os"

	"github.com/rs/zerolog"
	"github.com/schollz/progressbar/v3"

	"hongbao/loadgen"
)

// A meter shows a run's progress: as a bar on a terminal, and otherwise as a log line now and then.
type meter struct {
	log           zerolog.Logger
	bar           *progressbar.ProgressBar
	loggedSeconds float64
}

func (m *meter) show(p loadgen.Progress) {
	const logEverySeconds = 5
	if !isTerminal(os.Stderr) {
		if p.Seconds-m.loggedSeconds >= logEverySeconds {
			m.loggedSeconds = p.Seconds
			m.log.Info().Int64("answered", p.Answered).Int64("users", p.Users).
				Int64("paid_cents", int64(p.PaidCents)).Msg("progress")
		}
		return
	}
	if m.bar == nil {
		m.bar = progressbar.NewOptions64(p.Users, progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true),
			progressbar.OptionShowDescriptionAtLineEnd())
	}
	if p.Judging {
		m.clear()
		m.log.Info().Msg("checking the ledger")
		return
	}
	m.bar.Describe(fmt.Sprintf("%s paid, %.0f/s %s", p.PaidCents, p.AnswersPerSecond, p.Fault))
	_ = m.bar.Set64(min(p.Answered, p.Users-1)) // a bar that has been full stays on the screen
}

func (m *meter) clear() {
	if m.bar != nil {
		fmt.Fprint(os.Stderr, "\r\x1b[K") // the bar's own Clear would leave a typed ^C
		m.bar = nil
	}
}
