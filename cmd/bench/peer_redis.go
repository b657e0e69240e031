package main

import (
	"context"
	_ "embed"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"

	"hongbao/envelope"
)

//go:embed claim.lua
var claimScript string

// redisPeer runs one script per request, which is its own lock and its own fence.
type redisPeer struct {
	redis   scriptRunner
	script  string
	replica string
}

type scriptRunner interface {
	EvalSha(ctx context.Context, sha1 string, keys []string, args ...any) *redis.Cmd
}

// newRedisPeer keeps enough connections for Redis to sync many requests at once;
// one for each of a thousand requests is slower. Or it lets the client pipeline them.
func newRedisPeer(ctx context.Context, address, replica string, pipelined bool) (*redisPeer, error) {
	client := redis.NewClient(&redis.Options{Addr: address, PoolSize: 128, ReadTimeout: -2, WriteTimeout: -2})
	script, err := client.ScriptLoad(ctx, claimScript).Result()
	peer := &redisPeer{redis: client, script: script, replica: replica}
	if err == nil && pipelined {
		peer.redis, err = client.AutoPipeline()
	}
	return peer, err
}

func (p *redisPeer) Pay(ctx context.Context, terms *envelope.Terms, results []envelope.Result) error {
	turn := append(binary.LittleEndian.AppendUint64(nil, uint64(time.Now().UnixMilli())), p.replica...)
	args := append(make([]any, 0, 4+len(results)), int64(terms.TotalCents), terms.Shares, rand.Int32(), turn)
	for i := range results {
		args = append(args, results[i].User)
	}
	replies, err := p.redis.EvalSha(context.WithoutCancel(ctx), p.script, []string{terms.ID}, args...).Slice()
	for i, reply := range replies {
		unpackClaim(reply.(string), &results[i])
	}
	return err
}

func unpackClaim(packed string, result *envelope.Result) {
	switch packed[0] {
	case 'e':
		result.Outcome = envelope.Empty
		return
	case 'r':
		result.Outcome = envelope.Repeat
	default:
		result.Outcome = envelope.Won
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64([]byte(packed[1+8*i : 9+8*i])) }
	result.Cents, result.Seq = envelope.Cents(math.Float64frombits(word(0))), int64(math.Float64frombits(word(1)))
	result.AtMillis, result.Replica = int64(word(2)), packed[25:]
}
