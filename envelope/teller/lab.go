package teller

import "embed"

// Source has the lock turn's own text, which the lessons show beside its steps.
//
//go:embed turn.go lock.go
var Source embed.FS
