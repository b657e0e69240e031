package web

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/envelope/teller"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

//go:embed openapi.yaml
var openAPI []byte

// A Payer answers claims, in the manner of [teller.Teller.Pay].
type Payer interface {
	Pay(ctx context.Context, terms *envelope.Terms, results []envelope.Result) error
}

// A Bank is all that the two claim calls need.
type Bank interface {
	Payer
	Terms(ctx context.Context, id string) (*envelope.Terms, error)
}

// A Lab is lab mode.
type Lab interface {
	// CheckTerms returns an error if the lab can't pay such an envelope.
	CheckTerms(terms *envelope.Terms) error
	// Payer returns who pays an envelope, or nil for the teller.
	Payer(terms *envelope.Terms) (Payer, error)
	// Routes adds the lab's calls to /api/lab, which already asks for the token.
	Routes(group *gin.RouterGroup)
}

// Config is what a replica's handlers work with.
type Config struct {
	Store   *store.Store
	Teller  *teller.Teller
	Token   func() string // the operator token as it is now
	Metrics *Metrics
	Log     zerolog.Logger
	Lab     Lab  // nil outside lab mode
	Bank    Bank // nil means the teller; the benchmark puts its peers here
}

type server struct {
	Config
	lanes     map[laneKey]lane
	listReads *semaphore.Weighted
	downloads *semaphore.Weighted
}

func init() { gin.SetMode(gin.ReleaseMode) }

// New returns a replica's handler.
func New(config Config) http.Handler {
	if config.Bank == nil {
		config.Bank = config.Teller
	}
	if config.Metrics == nil {
		config.Metrics = NewMetrics()
	}
	// A full store fails every claim, and a line for each would fill the disk as well.
	config.Log = config.Log.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Second})
	s := &server{config, newLanes(), semaphore.NewWeighted(listReadsAtOnce), semaphore.NewWeighted(downloadsAtOnce)}
	s.Metrics.watch(s.Teller)

	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.NoRoute(s.handle(func(c *gin.Context) error {
		return api.NewProblem(api.NotFound, "there is no call at %.100q; /openapi.yaml lists them", c.Request.URL.Path)
	}))
	router.NoMethod(s.handle(func(c *gin.Context) error {
		return api.NewProblem(api.MethodNotAllowed, "this path takes %s, not %.20s", c.Writer.Header().Get("Allow"), c.Request.Method)
	}))

	get := func(group gin.IRoutes, path string, handler gin.HandlerFunc) {
		group.Match([]string{http.MethodGet, http.MethodHead}, path, handler)
	}
	get(router, "/healthz", s.handle(s.healthy))
	get(router, "/readyz", s.handle(s.ready))
	get(router, "/metrics", gin.WrapH(s.Metrics.handler()))
	get(router, "/openapi.yaml", func(c *gin.Context) { c.Data(http.StatusOK, "application/yaml", openAPI) })

	anyone, operator := router.Group("/api"), router.Group("/api", s.handle(s.requireOperator))
	operator.POST("/envelopes", s.bounded(s.createEnvelope))
	operator.DELETE("/envelopes/:id", s.bounded(s.deleteEnvelope))
	anyone.POST("/envelopes/:id/claims", s.handle(s.claim))
	operator.POST("/envelopes/:id/claims/batch", s.handle(s.claimBatch))
	get(anyone, "/envelopes", s.read(s.listEnvelopes))
	get(anyone, "/envelopes/:id", s.read(s.getEnvelope))
	get(anyone, "/envelopes/:id/claims", s.read(s.listClaims))
	get(operator, "/envelopes/:id/ledger.csv", s.bounded(s.ledgerCSV))
	get(anyone, "/envelopes/:id/lock", s.read(s.lockQueue))
	get(operator, "/replicas", s.read(s.listReplicas))
	if s.Lab != nil {
		s.Lab.Routes(operator.Group("/lab"))
	}
	return router
}

// handle answers a handler's error with a problem.
func (s *server) handle(handler func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handler(c); err != nil {
			s.fail(c, err)
		}
	}
}

// bounded gives a handler a context that bounds its calls to ZooKeeper.
func (s *server) bounded(handler func(context.Context, *gin.Context) error) gin.HandlerFunc {
	return s.handle(func(c *gin.Context) error {
		ctx, cancel := s.Teller.Bound(c.Request.Context())
		defer cancel()
		return handler(ctx, c)
	})
}

func reply(c *gin.Context, value any) error {
	httpserve.WriteJSON(c.Writer, http.StatusOK, value)
	return nil
}

func (s *server) isOperator(c *gin.Context) bool { return httpserve.IsOperator(c.Request, s.Token()) }

func (s *server) requireOperator(c *gin.Context) error {
	if !s.isOperator(c) {
		return httpserve.Unauthorized()
	}
	return nil
}

func (s *server) healthy(c *gin.Context) error {
	return reply(c, api.Health{Status: "ok", Replica: s.Store.Client().Owner()})
}

func (s *server) ready(c *gin.Context) error {
	if !s.Store.Client().Connected() {
		return fmt.Errorf("not ready: %w", teller.ErrOffline)
	}
	return s.healthy(c)
}

func (s *server) listReplicas(ctx context.Context, _ *gin.Context) (any, error) {
	if err := s.Store.Client().Barrier(ctx); err != nil {
		return nil, err
	}
	replicas, err := s.Store.Replicas(ctx)
	list := api.ReplicaList{Replicas: make([]api.Replica, len(replicas))}
	for i, replica := range replicas {
		list.Replicas[i] = api.Replica(replica)
	}
	return list, err
}
