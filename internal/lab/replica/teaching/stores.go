package teaching

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
)

// go-redis would write lines of its own among the replica's log. Its errors reach the claims anyway.
func init() { logging.Disable() }

// Addresses say where the stores beside ZooKeeper are. Either may be empty.
type Addresses struct {
	Redis    string // host:port, or a redis:// URL
	Postgres string // a postgres:// URL
}

// Stores are the connections that locks use. They connect at their first call.
type Stores struct {
	store *store.Store
	redis *redis.Client
	sql   *pgxpool.Pool
}

// Open returns the stores, reached through a link.
func Open(envelopes *store.Store, addresses Addresses, link *probe.Link) (*Stores, error) {
	s := &Stores{store: envelopes}
	if address := strings.TrimSpace(addresses.Redis); address != "" {
		if !strings.Contains(address, "://") {
			address = "redis://" + address
		}
		options, err := redis.ParseURL(address)
		if err != nil || options.TLSConfig != nil { // its message would repeat the password
			return nil, errors.New("--redis is no address of Redis; write host:port, or redis://[:password@]host:port")
		}
		options.Dialer, options.Protocol, options.DisableIdentity = link.DialStream, 2, true
		options.ContextTimeoutEnabled = true
		options.MaxRetries = -1 // a SETNX sent twice would find its own lock taken
		s.redis = redis.NewClient(options)
	}
	if address := strings.TrimSpace(addresses.Postgres); address != "" {
		config, err := pgxpool.ParseConfig(address)
		if err == nil {
			config.ConnConfig.DialFunc, config.MaxConns = link.DialStream, 2*contenders
			s.sql, err = pgxpool.NewWithConfig(context.Background(), config)
		}
		if err != nil {
			s.Close()
			return nil, errors.New("--postgres is no address of PostgreSQL; " +
				"write postgres://user:password@host:port/database")
		}
	}
	return s, nil
}

// Close ends the connections to Redis and PostgreSQL.
func (s *Stores) Close() {
	if s.redis != nil {
		_ = s.redis.Close() // it fails only if it is closed already
	}
	if s.sql != nil {
		s.sql.Close()
	}
}

// WhyNot says what a script, which may be nil, lacks and how to get it, or "" if nothing.
func (s *Stores) WhyNot(script *locks.Script) string {
	switch needs := script.Needs(); {
	case slices.Contains(needs, locks.NeedsRedis) && s.redis == nil:
		return "it needs Redis; start the replicas with --redis host:port"
	case slices.Contains(needs, locks.NeedsPostgres) && s.sql == nil:
		return "it needs PostgreSQL; install it (apt-get install postgresql), give --postgres " +
			"postgres://user:password@host/database, or use the compose stack"
	}
	return ""
}

// Offer returns the named strategy's lock if these stores can serve it. The error is an [envelope.FieldError].
func (s *Stores) Offer(name string) (Lock, error) {
	strategy, err := locks.Find(name)
	if whyNot := s.WhyNot(strategy.Script()); whyNot != "" {
		err = envelope.Invalid("strategy", "%s is not available: %s", name, whyNot)
	}
	return Lock{strategy.Script(), strategy.Rules}, err
}

func keyOf(terms *envelope.Terms) string { return "hongbao:" + terms.ID }
