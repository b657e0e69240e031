//go:build js

// Command engine is the playground as WebAssembly. It gives its worker one function, from JSON to JSON.
package main

import (
	"context"
	"encoding/json"
	"syscall/js"

	"hongbao/internal/lab/playground"
)

func main() {
	js.Global().Set("answer", js.FuncOf(func(_ js.Value, arguments []js.Value) any {
		var request playground.Request
		_ = json.Unmarshal([]byte(arguments[0].String()), &request) // what can't be read names no lock, and is refused
		reply, _ := json.Marshal(playground.Answer(context.Background(), request, nil))
		return string(reply)
	}))
	select {}
}
