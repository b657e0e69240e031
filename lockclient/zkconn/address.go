package zkconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"hongbao/lockclient/backoff"
)

// Servers returns each host:port of an address, or the error that [Dial] would if it is badly written.
func Servers(address string) ([]string, error) {
	servers, _, err := parseAddress(address)
	return servers, err
}

// parseAddress splits "host[:port][,host[:port]...][/prefix]".
func parseAddress(address string) (servers []string, prefix string, err error) {
	const form = "write host:port[,host:port...], such as 127.0.0.1:2181"
	// A password may have a slash in it, so only an address that is otherwise sound has its @ in the prefix.
	defer func() {
		if strings.Contains(address, "@") && (err != nil || strings.Contains(strings.Join(servers, ""), "@")) {
			servers, err = nil, errors.New("a ZooKeeper address has no user or password; "+form)
		}
	}()
	if strings.Contains(address, "://") {
		return nil, "", fmt.Errorf("the ZooKeeper address %q is a URL; %s", address, form)
	}
	list, rest, _ := strings.Cut(strings.TrimSpace(address), "/")
	for _, server := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		host, port, err := net.SplitHostPort(server)
		if err != nil {
			host, port = strings.Trim(server, "[]"), "2181"
		}
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			return nil, "", fmt.Errorf("%q is not a ZooKeeper server; %s", server, form)
		}
		servers = append(servers, net.JoinHostPort(host, port))
	}
	if len(servers) == 0 {
		return nil, "", errors.New("no ZooKeeper address given; " + form)
	}
	return servers, strings.TrimSuffix(path.Clean("/"+rest), "/"), nil
}

// soundLink is how long a connection must last to count as a success. A server may
// also accept each connection and drop it at its first request.
const soundLink = time.Second

// hostRing is a zk.HostProvider that hands out names, so that each attempt
// resolves afresh and one bad name spoils nothing.
type hostRing struct {
	servers  []string
	next     int
	failures int
	pauses   backoff.Backoff // between laps
	accepted time.Time       // when the last server let us in, if it did
	closing  atomic.Bool
}

func (r *hostRing) Init(servers []string) error {
	r.servers = servers
	return nil
}

func (r *hostRing) Len() int   { return len(r.servers) }
func (r *hostRing) Connected() { r.accepted = time.Now() }

// Next paces the laps itself. The zk package sleeps a whole second when told of a
// lap, but only then looks for Close, so it is told only when we are closing.
func (r *hostRing) Next() (server string, retryStart bool) {
	closing := r.closing.Load()
	if !r.accepted.IsZero() && time.Since(r.accepted) >= soundLink {
		r.failures, r.pauses = 0, backoff.Backoff{}
	}
	r.accepted = time.Time{}
	if r.failures > 0 && r.failures%len(r.servers) == 0 && !closing {
		_ = r.pauses.Wait(context.Background()) // which never ends
	}
	r.failures++
	r.next = (r.next + 1) % len(r.servers)
	return r.servers[r.next], closing
}
