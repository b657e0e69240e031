package main

import (
	"fmt"
	"slices"
	"strings"
)

// A contender is the product or one of its peers.
type contender string

const (
	product        contender = "hongbao"
	zkLock         contender = "zk.Lock"
	zkLockGated    contender = "zk.Lock-gated"
	redisLua       contender = "redis"
	redisPipelined contender = "redis-pipelined"
	noStorage      contender = "no-storage"
	// noStorageLate stores nothing, but answers as a teller does: all who wait, at once, a turn later.
	noStorageLate contender = "no-storage-late"
	// viaGateway is the product again, behind a gateway.
	viaGateway contender = "gateway"
	// ownLoadgen is the product again, with loadgen in place of wrk.
	ownLoadgen contender = "loadgen"
)

var (
	everyone  = []contender{product, zkLockGated, redisLua, redisPipelined, noStorage}
	redisOnly = []contender{product, redisLua, redisPipelined}
	batchable = []contender{product, redisLua, redisPipelined, noStorage}
)

func contenderNames() string {
	return strings.Trim(strings.ReplaceAll(fmt.Sprint(loads[0].contenders), " ", ","), "[]")
}

// Every envelope has the same mean share.
const (
	centsPerShare   = 1000
	classroomShares = 10
	classroomMark   = 'c'
	classrooms      = 1000
	rotating        = 2000
)

// A pattern is how a load is driven.
type pattern int

const (
	rush      pattern = iota // wrk, at one envelope, for the whole duration
	classroom                // many small envelopes at once, until all are drained
	rotation                 // many large envelopes, one after another, for the whole duration
	trickle                  // one claim a second
)

type load struct {
	name        string
	about       string
	pattern     pattern
	replicas    int
	connections int
	batch       int
	routed      bool // by user; or among many envelopes, by envelope
	contenders  []contender
}

var loads = []load{
	{"crowd", "1,000 connections, not routed", rush, 3, 1000, 1, false,
		append(everyone, noStorageLate, zkLock, ownLoadgen, viaGateway)},
	{"256", "256 connections, not routed", rush, 3, 256, 1, false, everyone},
	{"single", "one replica, one connection", rush, 1, 1, 1, false, everyone},
	{"batch-routed", "batches of 500, 48 connections, routed", rush, 3, 48, 500, true, batchable},
	{"batch", "batches of 500, 48 connections, not routed", rush, 3, 48, 500, false, batchable},
	{"twenty", "20 replicas, 1,000 connections, routed", rush, 20, 1000, 1, true, everyone},
	{"hundred", "100 replicas, 1,000 connections, routed", rush, 100, 1000, 1, true, redisOnly},
	{"classrooms", "1,000 envelopes of 10 shares at once, any replica", classroom, 3, 1000, 1, false, everyone},
	{"classrooms-routed", "the same, each envelope sent to one replica", classroom, 3, 1000, 1, true, everyone},
	{"rotation", "2,000 open envelopes in rotation, any replica", rotation, 3, 1000, 1, false, everyone},
	{"trickle", "one claim a second", trickle, 3, 1, 1, false, everyone},
}

// sweep is the loads of the plot.
func sweep() (points []load) {
	for _, connections := range []int{3, 12, 48, 255, 1000, 4000} {
		points = append(points, load{
			"sweep", fmt.Sprint(connections, " connections, not routed"), rush, 3, connections, 1, false, everyone,
		})
	}
	return points
}

func loadNames() string {
	names := make([]string, len(loads))
	for i, l := range loads {
		names[i] = l.name
	}
	return strings.Join(names, ",")
}

// only narrows a load to some of its contenders.
func (l load) only(wanted []contender) load {
	l.contenders = slices.DeleteFunc(slices.Clone(l.contenders), func(c contender) bool {
		return !slices.Contains(wanted, c)
	})
	return l
}
