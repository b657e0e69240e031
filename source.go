// Package hongbao holds the source that the lessons show beside their steps. It lies here
// because a package can embed only the files below its own folder. The program is in cmd/hongbao.
package hongbao

import "embed"

// Source has the lock turn and the teaching locks, by their paths from the module's root.
//
//go:embed envelope/teller/turn.go internal/lab/locks/*.go
var Source embed.FS
