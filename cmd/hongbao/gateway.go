package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"hongbao/envelope/store"
	"hongbao/lockclient"
	"hongbao/web/api"
	"hongbao/web/gateway"
	"hongbao/web/httpserve"
)

type gatewayCommand struct {
	storeFlags
	tokenFlag
	doorFlags
}

func (*gatewayCommand) Help() string {
	return `Waits for ZooKeeper and the first replica, then prints the presenter's link, which has the operator token in it.

Examples:

	hongbao gateway --zk 127.0.0.1
	hongbao gateway --zk zk1,zk2,zk3 --listen 0.0.0.0:8080 --public-url https://party.example.com`
}

func (c *gatewayCommand) Run(ctx context.Context, log zerolog.Logger) error {
	listener, err := httpserve.Listen(c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	bound := listener.Addr().(*net.TCPAddr)
	return c.serve(ctx, listener, log, func(token string) {
		fmt.Println("Presenter's link:", presenterLink(cmp.Or(c.PublicURL, localURL(bound)), token))
	})
}

// serve runs a gateway until ctx ends. It answers /healthz from the start, and calls
// ready once it knows the token and the replicas.
func (c *gatewayCommand) serve(ctx context.Context, listener net.Listener, log zerolog.Logger, ready func(token string)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var opened atomic.Pointer[gateway.Gateway]
	served := make(chan error, 1)
	go func() {
		defer stop()
		served <- httpserve.Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if g := opened.Load(); g != nil {
				g.ServeHTTP(w, r)
			} else {
				gateway.Starting(w, r)
			}
		}))
	}()

	s, token, err := c.await(ctx, log)
	if errors.Is(err, context.Canceled) {
		return <-served
	} else if err != nil {
		return err
	}
	defer s.Client().Close()
	g, err := gateway.New(ctx, gateway.Config{
		Replicas: followReplicas(ctx, s, log), Token: token, Addresses: c.addresses(listener.Addr().(*net.TCPAddr)), Log: log,
	})
	if err != nil {
		return err
	}
	defer g.Close()
	opened.Store(g)
	ready(token)
	return <-served
}

const (
	retryPause       = 250 * time.Millisecond
	reminderInterval = 10 * time.Second
)

// await outwaits ZooKeeper and the first replica, which may be starting beside the gateway.
func (c *gatewayCommand) await(ctx context.Context, log zerolog.Logger) (s *store.Store, token string, err error) {
	if err := checkZK(c.ZK); err != nil {
		return nil, "", err
	}
	log = log.Sample(&zerolog.BurstSampler{Burst: 1, Period: reminderInterval})
	for token = strings.TrimSpace(c.Token); ; {
		if s, err = c.open(ctx, lockclient.Options{}); err == nil {
			if err = s.Prepare(ctx); err == nil && token == "" {
				token, err = s.Token(ctx)
			}
			if err == nil {
				return s, token, nil
			}
			s.Client().Close()
		}
		if !pause(ctx) {
			return nil, "", ctx.Err()
		}
		log.Warn().Err(err).Msg("waiting")
	}
}

// followReplicas returns a function that lists the registered replicas. While ZooKeeper
// is away the last list stands, since those replicas may well be there still.
func followReplicas(ctx context.Context, s *store.Store, log zerolog.Logger) func() []api.Replica {
	var latest atomic.Pointer[[]api.Replica]
	latest.Store(new([]api.Replica))
	log = log.Sample(&zerolog.BurstSampler{Burst: 1, Period: reminderInterval})
	read := func() (changed <-chan struct{}, err error) {
		if changed, err = s.WatchReplicas(ctx); err != nil {
			return nil, err
		}
		registered, err := s.Replicas(ctx)
		if err != nil {
			return nil, err
		}
		replicas := make([]api.Replica, len(registered))
		for i, replica := range registered {
			replicas[i] = api.Replica(replica)
		}
		latest.Store(&replicas)
		return changed, nil
	}
	changed, err := read()
	go func() {
		for ; ctx.Err() == nil; changed, err = read() {
			if err == nil {
				select {
				case <-changed:
				case <-ctx.Done():
				}
			} else if pause(ctx) {
				log.Warn().Err(err).Msg("the list of replicas may be out of date")
			}
		}
	}()
	return func() []api.Replica { return *latest.Load() }
}

// pause waits before another try, and reports false if ctx has ended.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(retryPause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// presenterLink puts the token in the fragment, which a browser sends to no server.
func presenterLink(base, token string) string { return base + "#token=" + url.QueryEscape(token) }
