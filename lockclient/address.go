package lockclient

import (
	"errors"
	"fmt"
	"net"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// CheckAddress returns the error that [Dial] would for an address that is badly written.
func CheckAddress(address string) error {
	_, _, err := parseAddress(address)
	return err
}

// parseAddress splits "host[:port][,host[:port]...][/prefix]".
func parseAddress(address string) (servers []string, prefix string, err error) {
	const form = "write host:port[,host:port...], such as 127.0.0.1:2181"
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

// lapPause keeps a client that reaches no server from spinning.
const lapPause = 100 * time.Millisecond

// hostRing is a zk.HostProvider that hands out names, so that each attempt
// resolves afresh and one bad name spoils nothing.
type hostRing struct {
	servers  []string
	next     int
	failures int
	closing  atomic.Bool
}

func (r *hostRing) Init(servers []string) error {
	r.servers = servers
	return nil
}

func (r *hostRing) Len() int   { return len(r.servers) }
func (r *hostRing) Connected() { r.failures = 0 }

// Next paces the laps itself. The zk package sleeps a whole second when told of a
// lap, but only then looks for Close, so it is told only when we are closing.
func (r *hostRing) Next() (server string, retryStart bool) {
	closing := r.closing.Load()
	if r.failures > 0 && r.failures%len(r.servers) == 0 && !closing {
		time.Sleep(lapPause)
	}
	r.failures++
	r.next = (r.next + 1) % len(r.servers)
	return r.servers[r.next], closing
}
