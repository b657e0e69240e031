// Command bench measures hongbao beside its peers, in one run and in alternating
// order, all behind the same HTTP handlers. It needs Apache ZooKeeper, redis-server
// and wrk, and runs from inside the module, whose product it builds.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Rates ratesCommand `cmd:"" default:"withargs" help:"Measure claims a second beside the peers."`
	Sizes sizesCommand `cmd:"" help:"Time reads, deletes and a cold replica on two large ledgers."`
	Serve serveCommand `cmd:"" hidden:"" help:"Run one replica of a peer."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := kong.Parse(new(commands), kong.Name("bench"), kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Vars{"loads": loadNames(), "contenders": contenderNames()}).Run()
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
