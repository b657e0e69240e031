//go:build unix

package stacktest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"hongbao/internal/testbed"
	"hongbao/web/api"
)

// A stack is docker-compose.yml under a project name and a port of its own.
type stack struct {
	shell
	ctx     context.Context // ends early enough to leave time for cleaning up
	project string
	compose []string // the command, up to its verb
	gateway *api.Client
}

const cleanupTime = 2 * time.Minute

func newStack(t *testing.T) *stack {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	t.Cleanup(stop)
	if deadline, ok := t.Deadline(); ok {
		ctx, stop = context.WithDeadline(ctx, deadline.Add(-cleanupTime))
		t.Cleanup(stop)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Need(t, err)
	port := fmt.Sprint("GATEWAY_PORT=", listener.Addr().(*net.TCPAddr).Port)
	listener.Close()

	s := &stack{
		ctx: ctx, project: "hongbao-test-" + strings.ToLower(rand.Text()[:8]), compose: []string{"docker", "compose"},
	}
	s.shell = newShell(repository, port, "GATEWAY_HOST=", "PROGRAM_IMAGE="+s.project, "COMPOSE_HTTP_TIMEOUT=300")
	if _, err := s.try(ctx, "docker", "compose", "version"); err != nil {
		s.compose = []string{"docker-compose"}
	}
	s.compose = append(s.compose, "--project-name", s.project, "--file", "docker-compose.yml")
	t.Log(s.do(t, "version"))
	t.Cleanup(func() { s.remove(t) })
	return s
}

// remove takes away the project's containers, networks, volumes and images.
func (s *stack) remove(t *testing.T) {
	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	if t.Failed() {
		logs, _ := s.try(s.ctx, s.line("logs --no-color --tail 30")...)
		t.Log(logs)
	}
	if all := s.containers(t, ""); len(all) > 0 { // "down" may leave a loadgen that still runs
		s.docker(t, append([]string{"rm", "--force", "--volumes"}, all...)...)
	}
	s.do(t, "down --volumes --rmi local")
	s.docker(t, "image", "rm", "--force", s.project)
	for _, kind := range []string{"container", "network", "volume", "image"} {
		if left := s.docker(t, kind, "ls"); strings.Contains(left, s.project) {
			t.Errorf("%s is left behind in:\n%s", s.project, left)
		}
	}
}

func (s *stack) line(args string) []string { return slices.Concat(s.compose, strings.Fields(args)) }

// do runs a compose command.
func (s *stack) do(t *testing.T, args string) string {
	t.Helper()
	out, err := s.try(s.ctx, s.line(args)...)
	testbed.Need(t, err)
	return out
}

func (s *stack) docker(t *testing.T, args ...string) string {
	t.Helper()
	out, err := s.try(s.ctx, append([]string{"docker"}, args...)...)
	testbed.Need(t, err)
	return out
}

// containers lists the short ids of a service's containers, or with "" of the whole project's.
func (s *stack) containers(t *testing.T, service string, filters ...string) []string {
	t.Helper()
	args := []string{"ps", "--all", "--quiet", "--filter", "label=com.docker.compose.project=" + s.project}
	if service != "" {
		filters = append(filters, "label=com.docker.compose.service="+service)
	}
	for _, filter := range filters {
		args = append(args, "--filter", filter)
	}
	return strings.Fields(s.docker(t, args...))
}

// await asks seldom, since each question costs a process or a write to ZooKeeper.
func (s *stack) await(t *testing.T, what string, cond func() bool) {
	t.Helper()
	testbed.Eventually(t, what, func() bool {
		if cond() {
			return true
		}
		testbed.Need(t, s.ctx.Err())
		time.Sleep(200 * time.Millisecond)
		return false
	})
}

// up starts the stack, and follows the link in the gateway's log.
func (s *stack) up(t *testing.T) {
	t.Helper()
	s.do(t, "up --detach")
	s.gateway = presenter(t, func() string { return s.do(t, "logs --no-color gateway") + "\n" })
	s.awaitHealth(t, 5)
}

func (s *stack) awaitHealth(t *testing.T, replicas int) {
	t.Helper()
	const others = 6 // three members, the gateway, Redis and PostgreSQL
	s.await(t, "every container is healthy", func() bool {
		return len(s.containers(t, "", "health=healthy")) == others+replicas
	})
	s.awaitRegistered(t, replicas)
}

func (s *stack) awaitRegistered(t *testing.T, want int) {
	t.Helper()
	s.await(t, fmt.Sprintf("%d replicas are registered", want), func() bool {
		replicas, err := s.gateway.Replicas(s.ctx)
		return err == nil && len(replicas) == want
	})
}

// ask returns a member's answer to "srvr", or "" while it is stopped.
func (s *stack) ask(t *testing.T, member string) string {
	answer, _ := s.try(s.ctx, "docker", "exec", s.containers(t, member)[0], "sh", "-c",
		"printf srvr | nc -w 2 127.0.0.1 2181")
	return answer
}

func (s *stack) leader(t *testing.T) (leader string) {
	t.Helper()
	s.await(t, "the ensemble has a leader", func() bool {
		return slices.ContainsFunc([]string{"zk3", "zk2", "zk1"}, func(member string) bool {
			leader = member
			return strings.Contains(s.ask(t, member), "Mode: leader")
		})
	})
	return leader
}
