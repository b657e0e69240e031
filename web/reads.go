package web

import (
	"context"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"

	"hongbao/web/api"
	"hongbao/web/httpserve"
)

// Claims never wait here. Reads do, so that however many come, they take only so much
// memory, and only so much of the connection to ZooKeeper that they share with the turns.
const (
	shortReadsAtOnce = 32
	longReadsAtOnce  = 2 // those of more than the default rows
	downloadsAtOnce  = 4
	// listReadsAtOnce is how many envelopes are being read for all lists together.
	listReadsAtOnce = 32

	// maxUnsentBytes bounds the replies of one lane that wait for slow readers.
	maxUnsentBytes = 8 << 20
	// freeReplyBytes costs no more than the connection that it waits on.
	freeReplyBytes = 16 << 10
	// maxPageText ends a page early whose rows have very long names.
	maxPageText = 2 << 20
)

// A lane is one kind of read. Each has its own bounds, so that
// long reads can't hold up short ones, nor guests the operator.
type lane struct {
	reading, unsent *semaphore.Weighted
	long            bool
}

type laneKey struct{ operator, long bool }

func newLanes() map[laneKey]lane {
	lanes := map[laneKey]lane{}
	for _, operator := range []bool{false, true} {
		for long, atOnce := range map[bool]int64{false: shortReadsAtOnce, true: longReadsAtOnce} {
			lanes[laneKey{operator, long}] = lane{
				semaphore.NewWeighted(atOnce), semaphore.NewWeighted(maxUnsentBytes), long,
			}
		}
	}
	return lanes
}

// acquire takes some of a bound, or says that the replica is too busy.
func acquire(ctx context.Context, bound *semaphore.Weighted, amount int64) (release func(), _ error) {
	if bound.Acquire(ctx, amount) != nil {
		return nil, api.NewProblem(api.Busy, "too many reads wait in this replica (%v); try again in a second",
			context.Cause(ctx))
	}
	return func() { bound.Release(amount) }, nil
}

// A reader returns what to answer a read with, and sees every claim that was answered before.
// It may be called again if ZooKeeper's history ends meanwhile.
type reader func(context.Context, *gin.Context) (any, error)

// read answers with what a reader returns, within the bounds of the request's lane.
func (s *server) read(reader reader) gin.HandlerFunc {
	return s.bounded(func(ctx context.Context, c *gin.Context) error {
		rows, _ := strconv.Atoi(strings.TrimSpace(c.Query("limit"))) // the reader refuses a bad one
		body, sent, err := s.prepareReply(ctx, c, s.lanes[laneKey{s.isOperator(c), rows > api.DefaultListRows}], reader)
		if err != nil {
			return err
		}
		defer sent()
		httpserve.WriteEncoded(c.Writer, body)
		return nil
	})
}

// prepareReply counts as reading until the reply counts as unsent.
func (s *server) prepareReply(
	ctx context.Context, c *gin.Context, l lane, reader reader,
) (body []byte, sent func(), _ error) {
	done, err := acquire(ctx, l.reading, 1)
	if err != nil {
		return nil, nil, err
	}
	defer done()
	err = s.Store.Fresh(ctx, func(ctx context.Context) error {
		value, err := reader(ctx, c)
		if err == nil {
			body = httpserve.AppendJSON(nil, value)
		}
		return err
	})
	if err != nil || len(body) <= freeReplyBytes {
		return body, func() {}, err
	}
	bytes := min(int64(cap(body)), maxUnsentBytes)
	if !l.long { // waiting here would hold up the small replies, which need no such room
		if !l.unsent.TryAcquire(bytes) {
			return nil, nil, api.NewProblem(api.Busy, "too many replies wait for slow readers; try again in a second")
		}
		return body, func() { l.unsent.Release(bytes) }, nil
	}
	sent, err = acquire(ctx, l.unsent, bytes)
	return body, sent, err
}
