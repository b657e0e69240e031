package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"hongbao/web/api"
)

const (
	slowReaders = 1000
	listsAtOnce = 400
	besiegeFor  = 15 * time.Second // longer than a read may wait
)

// underSlowReaders has guests ask a fresh replica for the largest pages, again and again, and read nothing.
func (s *survey) underSlowReaders(ctx context.Context, id string) {
	s.besiege(ctx, id, fmt.Sprint(slowReaders, " slow readers"), func(ctx context.Context, guest *api.Client) error {
		for range slowReaders {
			conn, err := net.Dial("tcp", strings.TrimPrefix(guest.URL, "http://"))
			if err != nil {
				return err
			}
			defer conn.Close()
			request := fmt.Sprintf("GET /api/envelopes/%s/claims?limit=%d HTTP/1.1\r\nHost: bench\r\n\r\n", id,
				api.MaxListRows)
			if _, err := fmt.Fprint(conn, strings.Repeat(request, 10)); err != nil {
				return err
			}
		}
		select {
		case <-time.After(besiegeFor):
		case <-ctx.Done():
		}
		return nil
	})
}

func (s *survey) underManyLists(ctx context.Context, id string) {
	s.besiege(ctx, id, fmt.Sprint(listsAtOnce, " lists at once"), func(ctx context.Context, guest *api.Client) error {
		var lists errgroup.Group
		for range listsAtOnce {
			lists.Go(func() error {
				_, err := guest.Envelopes(ctx, "", 0)
				return err
			})
		}
		return lists.Wait()
	})
}

// besiege runs a load on a replica of its own, and notes how claims fare there meanwhile, and the replica's memory.
func (s *survey) besiege(ctx context.Context, id, what string, load func(context.Context, *api.Client) error) {
	if s.err != nil {
		return
	}
	e, err := s.rig.enter(ctx, product, 1)
	if s.err = err; err != nil {
		return
	}
	defer e.fleet.Stop()
	user := func(n int) string { return what + strconv.Itoa(n) }
	warmUp := api.BatchRequest{}
	for n := range api.MaxBatchUsers { // so that no claim waits for its slot to load
		warmUp.Users = append(warmUp.Users, user(-n-1))
	}
	if _, s.err = e.clients[0].ClaimBatch(ctx, id, warmUp); s.err != nil {
		return
	}
	slowest := s.slowestClaim(ctx, e.clients[0], id, user, func() {
		s.time(what, func() error { return load(ctx, &api.Client{URL: e.urls[0]}) })
	})
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", e.fleet.PID(0)))
	peak := "not known on this system"
	if found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status); found != nil {
		kilobytes, _ := strconv.Atoi(string(found[1]))
		peak = fmt.Sprint(kilobytes*1024/1e6, " MB")
	}
	s.note("  the slowest claim there", "%.0f ms", millis(slowest))
	s.note("  the replica's peak memory", "%s", peak)
}

// slowestClaim sends one claim after another for as long as a job runs.
func (s *survey) slowestClaim(
	ctx context.Context, client *api.Client, id string, user func(int) string, job func(),
) (slowest time.Duration) {
	running, stop := context.WithCancel(ctx)
	done := make(chan error, 1)
	go func() {
		var err error
		for n := 0; err == nil && running.Err() == nil; n++ {
			sent := time.Now()
			_, err = client.Claim(ctx, id, api.ClaimRequest{User: user(n)})
			slowest = max(slowest, time.Since(sent))
		}
		done <- err
	}()
	job()
	stop()
	s.err = cmp.Or(s.err, <-done)
	return slowest
}
