package main

import (
	"context"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"hongbao/envelope/store"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
	"hongbao/lockclient/locktest"
)

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestAReplicaThatWasRefusedRegistersOnceItCan(t *testing.T) {
	const quotaExceeded = -125
	server, err := locktest.Start(locktest.Options{})
	testbed.Need(t, err)
	defer server.Close()
	client, err := lockclient.Dial(t.Context(), server.Addr(), lockclient.Options{})
	testbed.Need(t, err)
	defer client.Close()
	s, log := store.New(client, store.DefaultRoot), make(logLines, 10)
	testbed.Need(t, s.Prepare(t.Context()))

	server.RefuseGrowth(quotaExceeded)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go stayRegistered(ctx, s, store.Replica{Name: "r1", URL: "http://127.0.0.1:1"}, zerolog.New(log))
	if line := <-log; !strings.Contains(line, "quota") {
		t.Errorf("it logged %s", line)
	}
	server.RefuseGrowth(0)
	testbed.Eventually(t, "it is registered", func() bool {
		replicas, _ := s.Replicas(ctx)
		return len(replicas) == 1
	})
}
