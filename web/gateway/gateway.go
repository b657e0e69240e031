package gateway

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"hongbao/web/api"
	"hongbao/web/httpserve"
	"hongbao/web/page"
)

const (
	// readTimeout bounds one round of reading for the board.
	readTimeout = 3 * time.Second
	// operatorTimeout outlasts the longest fault, and any lesson.
	operatorTimeout = 90 * time.Second
)

// A Config says what a gateway stands in front of.
type Config struct {
	Replicas  func() []api.Replica // those registered now, in the order of their names
	Token     func() string        // the operator token as it is now
	Addresses []string             // where phones can reach the gateway, the likeliest first
	Log       zerolog.Logger
}

// A Gateway is an HTTP handler.
type Gateway struct {
	Config
	http.Handler

	failover *failover
	direct   *http.Client // to one replica
	toAny    *http.Client // to whichever replica answers
	metrics  *metrics

	board    *board
	audience *audience
	runs     *runs
	matrix   matrix
	onStage  atomic.Pointer[string] // the id of the newest listed envelope
	stirred  atomic.Bool            // a write has passed since the room was last read

	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup
}

// New returns a gateway. Its event streams, rushes and measurements end with ctx, or at Close.
func New(ctx context.Context, config Config) (*Gateway, error) {
	addresses := make([]address, len(config.Addresses))
	for i, link := range config.Addresses {
		var err error
		if addresses[i], err = newAddress(link); err != nil {
			return nil, err
		}
	}
	transport := newTransport()
	toAny := &failover{replicas: config.Replicas, transport: transport, failed: map[string]time.Time{}}
	g := &Gateway{
		Config: config, board: newBoard(), audience: newAudience(), failover: toAny,
		direct: &http.Client{Transport: transport},
		toAny:  &http.Client{Transport: toAny},
	}
	g.metrics = newMetrics(g)
	toAny.onTry = g.metrics.countTry
	g.life, g.end = context.WithCancel(ctx)
	g.Handler = g.routes()

	// A page that outlived another gateway must hear that its rushes are over.
	g.runs = newRuns(g.board)
	g.changeMatrix(func(*matrix) {})
	g.watchRoom()
	g.watchSetup(addresses)
	g.watchBench()
	g.watchReplicas()
	return g, nil
}

// Close ends the gateway's own work, and deletes the envelopes that its rushes made.
// Call it once no request is being served.
func (g *Gateway) Close() {
	g.end()
	g.work.Wait()
	g.discard(g.runs.forgetAllBut(0))
	g.direct.CloseIdleConnections()
}

func (g *Gateway) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", g.proxy())
	page.Mount(mux)
	mux.HandleFunc("GET /healthz", alive)
	mux.HandleFunc("GET /readyz", g.ready)
	mux.Handle("GET /metrics", g.metrics)
	mux.HandleFunc("GET /gateway/events", g.events)
	mux.HandleFunc("GET /gateway/state", g.state)

	for pattern, handle := range map[string]http.HandlerFunc{
		"POST /gateway/rushes":         g.startRush,
		"DELETE /gateway/rushes":       g.stopRush,
		"POST /gateway/faults":         g.fault,
		"POST /gateway/lessons/{name}": g.playLesson,
		"POST /gateway/matrix":         g.startMatrix,
		"GET /gateway/spread":          spreads,

		"GET /api/lab/envelopes/{id}/pending": g.pending,
	} {
		mux.HandleFunc(pattern, g.forOperator(handle))
	}
	return mux
}

// forOperator guards a call. The call may take long, but doesn't hold up a gateway that is stopping.
func (g *Gateway) forOperator(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !g.admit(w, r) {
			return
		}
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(operatorTimeout))
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(g.life, cancel)()
		handle(w, r.WithContext(ctx))
	}
}

// admit reports whether the caller is the operator, and answers if not.
func (g *Gateway) admit(w http.ResponseWriter, r *http.Request) bool {
	operator := httpserve.IsOperator(r, g.Token())
	if !operator {
		httpserve.WriteProblem(w, httpserve.Unauthorized())
	}
	return operator
}

// decode reports whether the body could be read, and answers if not.
func decode(w http.ResponseWriter, r *http.Request, into any) bool {
	err := httpserve.ReadJSON(r, into)
	if err != nil {
		httpserve.WriteProblem(w, problemOf(err))
	}
	return err == nil
}

// every calls read at a fixed rate, in the background, for the gateway's life.
func (g *Gateway) every(interval time.Duration, read func(context.Context, attendance)) {
	g.work.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-g.life.Done():
				return
			case <-ticker.C:
				ctx, cancel := context.WithTimeout(g.life, readTimeout)
				read(ctx, g.audience.count())
				cancel()
			}
		}
	})
}

// any returns a client of whichever replica answers, as the operator.
func (g *Gateway) any() *api.Client {
	return &api.Client{URL: "http://any-replica", Token: g.Token(), HTTP: g.toAny}
}

func (g *Gateway) client(replica api.Replica) *api.Client {
	return &api.Client{URL: replica.URL, Token: g.Token(), HTTP: g.direct}
}

func (g *Gateway) replicaURLs() (urls []string) {
	for _, replica := range g.Replicas() {
		urls = append(urls, replica.URL)
	}
	return urls
}

// Starting answers in place of a gateway that does not yet have its token and replicas.
func Starting(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/healthz" {
		alive(w, r)
		return
	}
	httpserve.WriteProblem(w, api.NewProblem(api.Busy, "the gateway is waiting for ZooKeeper and the first replica; ask again"))
}

func alive(w http.ResponseWriter, _ *http.Request) {
	httpserve.WriteJSON(w, http.StatusOK, api.Health{Status: "ok"})
}
