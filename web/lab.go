package web

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"

	"github.com/gin-gonic/gin"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/envelope/teller"
	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

// LabConfig is what lab mode works with.
type LabConfig struct {
	// Host must carry the store's connection, and be told of the teller's steps.
	Host  *probe.Host
	Store *store.Store
	// ZK and Root are where the store is, for the sessions that probes open.
	ZK, Root string
	locks.Addresses
	// Exit ends the process at once.
	Exit func()
}

// LabMode is the [Lab]: the teaching locks, the faults and the probes.
type LabMode struct {
	LabConfig
	boot   string
	stores *locks.Stores
	life   context.Context
	end    context.CancelFunc
	claims openClaims

	mu       sync.RWMutex
	stations map[string]*station
}

// NewLabMode returns an error only for an address that it can't read.
func NewLabMode(config LabConfig) (*LabMode, error) {
	stores, err := locks.Open(config.Store, config.Addresses, &config.Host.Link)
	if err != nil {
		return nil, err
	}
	l := &LabMode{LabConfig: config, boot: rand.Text(), stores: stores, stations: map[string]*station{}}
	l.claims.byID = map[string]int{}
	l.life, l.end = context.WithCancel(context.Background())
	return l, nil
}

// StepOf suits [teller.Options.Step]. It lets the host's faults stop the teller.
func StepOf(host *probe.Host) func(envelopeID, point string, fund envelope.Fund) {
	return func(_, point string, _ envelope.Fund) { host.Step(locks.TurnPoints[point]) }
}

// Close ends the probes and the claims that are under way.
func (l *LabMode) Close() {
	l.end()
	l.stores.Close()
}

// Freezable holds up the handler's requests and replies while the replica is frozen.
func (l *LabMode) Freezable(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if id, ok := claimedFrom(request); ok { // it counts while it is held up, too
			l.claims.add(id, 1)
			defer l.claims.add(id, -1)
		}
		l.Host.Answers.Pass(nil)
		handler.ServeHTTP(w, request)
		l.Host.Answers.Pass(nil) // a short reply leaves only when we return
	})
}

// CheckTerms refuses a strategy that is unknown, or whose store is missing.
func (l *LabMode) CheckTerms(terms *envelope.Terms) error {
	_, err := l.stores.Offer(terms.Strategy)
	return err
}

// Routes adds the lab's calls.
func (l *LabMode) Routes(group *gin.RouterGroup) {
	group.GET("/status", l.handle(l.status))
	group.POST("/faults", l.handle(l.fault))
	group.GET("/envelopes/:id/nodes", l.handle(l.nodes))
	group.GET("/envelopes/:id/pending", l.handle(l.pending))
	group.PUT("/envelopes/:id/probe", l.handle(l.attach))
	group.DELETE("/envelopes/:id/probe", l.handle(l.detach))
	group.POST("/envelopes/:id/cues", l.handle(l.cue))
	group.GET("/envelopes/:id/events", l.handle(l.events))
}

func (l *LabMode) handle(handler func(context.Context, *gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		ctx, cancel := context.WithTimeout(c.Request.Context(), teller.DefaultMaxWait)
		defer cancel()
		if err := handler(ctx, c); err != nil {
			httpserve.WriteProblem(c.Writer, problemOf(err, c.Param("id")))
		}
	}
}

func (l *LabMode) replica() string { return l.Store.Client().Owner() }

func (l *LabMode) status(_ context.Context, c *gin.Context) error {
	status := api.LabStatus{Replica: l.replica(), Boot: l.boot}
	for _, strategy := range locks.Strategies {
		whyNot := l.stores.WhyNot(strategy)
		status.Strategies = append(status.Strategies, api.Strategy{
			Name: strategy.Name, Summary: api.Text{EN: strategy.EN, ZH: strategy.ZH}, Needs: strategy.Needs,
			Exercise: strategy.Exercise, Available: whyNot == "", WhyNot: whyNot,
		})
	}
	return reply(c, status)
}
