package cluster

import (
	"context"
	"strconv"
	"strings"

	"hongbao/lockclient/locktest"
	"hongbao/lockclient/zkconn"
)

const builtinName = "built-in stand-in"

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
			if version == locktest.Version {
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
func nameOf(ctx context.Context, connect string) (string, error) {
	servers, err := zkconn.Servers(connect)
	for _, addr := range servers {
		if status, _ := ServerStatus(ctx, addr); status.Name != "" {
			return status.Name, nil
		}
	}
	return "ZooKeeper at " + connect, err
}
