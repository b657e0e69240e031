package main

import (
	"net/http"
	"os"

	"hongbao/envelope/teller"
	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
	"hongbao/lockclient"
	"hongbao/web"
)

// exitCrashed is the status of a process that SIGKILL ended.
const exitCrashed = 137

// labFlags are serve's flags for lab mode.
type labFlags struct {
	Lab      bool   `help:"Lab mode: pay with the teaching locks too, which fail on purpose, and let the operator crash and freeze this replica."`
	Redis    string `placeholder:"HOST:PORT" help:"Redis, for the redis-* teaching locks."`
	Postgres string `placeholder:"URL" help:"PostgreSQL, for the sql-row teaching lock."`

	host probe.Host
}

// connect runs a replica's connection and its teller past the host, in lab mode.
func (f *labFlags) connect(connection *lockclient.Options, turns *teller.Options) {
	if f.Lab {
		connection.Dial, turns.Step = f.host.Link.Dial, web.StepOf(&f.host)
	}
}

// handler returns a replica's handler, and a function to call when it has stopped serving.
func (f *labFlags) handler(config web.Config, where storeFlags) (http.Handler, func(), error) {
	if !f.Lab {
		return web.New(config), func() {}, nil
	}
	lab, err := web.NewLabMode(web.LabConfig{
		Host: &f.host, Store: config.Store, ZK: where.ZK, Root: where.Root,
		Addresses: locks.Addresses{Redis: f.Redis, Postgres: f.Postgres},
		Exit:      func() { os.Exit(exitCrashed) },
	})
	if err != nil {
		return nil, nil, usageError(err)
	}
	config.Lab = lab
	return lab.Freezable(web.New(config)), lab.Close, nil
}
