package gateway

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	"hongbao/web/api"
	"hongbao/web/httpserve"
)

// newTransport returns the connections to the replicas. It uses no HTTP proxy from the environment.
func newTransport() *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     30 * time.Second,
		DisableCompression:  true,
	}
}

// proxy returns the handler for every call that the replicas answer.
func (g *Gateway) proxy() http.Handler {
	proxy := &httputil.ReverseProxy{
		// The transport picks the replica. The proxy would drop a parameter that it can't read, and so widen a list.
		Rewrite:    func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:  g.failover,
		BufferPool: new(buffers),
		ErrorLog:   log.New(g.Log, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			httpserve.WriteProblem(w, ProblemOf(err))
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The body is kept for another try, so a guest may bring no more than a claim.
		long := r.ContentLength < 0 || r.ContentLength > api.MaxClaimBytes
		if long && !strings.HasSuffix(r.URL.Path, "/claims") && !g.admit(w, r) {
			return
		}
		if strings.HasSuffix(r.URL.Path, "/ledger.csv") {
			w = download{w}
		}
		proxy.ServeHTTP(w, r)
		if r.Method != http.MethodGet {
			g.stirred.Store(true)
		}
	})
}

// A download may take any time, as long as it moves.
type download struct{ http.ResponseWriter }

func (d download) Write(data []byte) (int, error) {
	_ = http.NewResponseController(d.ResponseWriter).SetWriteDeadline(time.Now().Add(httpserve.WriteTimeout))
	return d.ResponseWriter.Write(data)
}

// ProblemOf says what a caller should hear of a call that got no good answer.
func ProblemOf(err error) *api.Problem {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem
	}
	return errUnanswered
}

// ready answers /readyz: the gateway is ready when some replica is.
func (g *Gateway) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	health, err := g.Any().Ready(ctx)
	if err != nil {
		httpserve.WriteProblem(w, api.NewProblem(api.Busy,
			"none of the %d registered replicas is ready; check them and ZooKeeper", len(g.Replicas())))
		return
	}
	health.Replica = ""
	httpserve.WriteJSON(w, http.StatusOK, health)
}

// buffers saves the proxy from making a new 32 KiB buffer for each claim.
type buffers struct{ pool sync.Pool }

const bufferBytes = 32 << 10

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferBytes]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferBytes)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferBytes]byte)(buffer)) }
