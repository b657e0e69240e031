package main

import (
	"fmt"
	"os"
	"time"

	"github.com/rs/zerolog"
)

// A statusLine says how a long job goes: in place on a terminal, and otherwise as a log line now and then.
type statusLine struct {
	log      zerolog.Logger
	loggedAt time.Time
}

func newStatusLine(log zerolog.Logger) *statusLine { return &statusLine{log, time.Now()} }

func (l *statusLine) show(status string) {
	const logEvery = time.Second
	if isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, "\r\x1b[K", status)
	} else if time.Since(l.loggedAt) >= logEvery {
		l.loggedAt = time.Now()
		l.log.Info().Msg(status)
	}
}

func (l *statusLine) clear() {
	if isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
