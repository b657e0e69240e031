// Package hongbao holds the source of the lock turn, which lessons show beside its steps. It lies here
// because a package can embed only the files below its own folder. The program is in cmd/hongbao.
package hongbao

import _ "embed"

// TurnFile is where the lock turn is, from the module's root.
const TurnFile = "envelope/teller/turn.go"

// TurnSource is its text.
//
//go:embed envelope/teller/turn.go
var TurnSource string
