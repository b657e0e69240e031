package cluster

import (
	"context"
	"net"
	"strconv"
	"strings"

	"hongbao/internal/minizk"
)

const builtinName = "built-in stand-in (in memory)"

// Status is what a ZooKeeper server says about itself.
type Status struct {
	// Name is like "Apache ZooKeeper 3.8.0".
	Name string
	// Mode is "standalone", "leader" or "follower", and empty while the server is not serving.
	Mode  string
	Nodes int
}

// ServerStatus sends "srvr" to the server at host:port.
func ServerStatus(ctx context.Context, addr string) (Status, error) {
	answer, err := ask(ctx, addr, "srvr")
	var status Status
	for line := range strings.Lines(answer) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "Zookeeper version":
			version, _, _ := strings.Cut(value, "-")
			status.Name = "Apache ZooKeeper " + version
			if version == minizk.Version {
				status.Name = builtinName
			}
		case "Mode":
			status.Mode = value
		case "Node count":
			status.Nodes, _ = strconv.Atoi(value)
		}
	}
	return status, err
}

// nameOf asks the servers of a connect string what they are. They need not tell.
func nameOf(ctx context.Context, connect string) string {
	hosts, _, _ := strings.Cut(connect, "/")
	for addr := range strings.SplitSeq(hosts, ",") {
		addr = strings.TrimSpace(addr)
		if _, _, err := net.SplitHostPort(addr); err != nil {
			addr = net.JoinHostPort(strings.Trim(addr, "[]"), "2181")
		}
		if status, _ := ServerStatus(ctx, addr); status.Name != "" {
			return status.Name
		}
	}
	return "ZooKeeper at " + connect
}
