//go:build unix

package stacktest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"hongbao/internal/testbed"
	"hongbao/web/api"
)

const repository = "../.."

// A shell is a folder and the settings to run programs with.
type shell struct {
	dir string
	env []string
}

// newShell leaves out those of the developer's settings that would aim a program elsewhere.
func newShell(dir string, settings ...string) shell {
	var env []string
	for _, setting := range os.Environ() {
		if prefix, _, _ := strings.Cut(setting, "_"); prefix != "HONGBAO" && prefix != "COMPOSE" && prefix != "GIT" {
			env = append(env, setting)
		}
	}
	return shell{dir, append(env, settings...)}
}

func (s shell) command(ctx context.Context, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// try returns a program's standard output. An error has all that it printed.
func (s shell) try(ctx context.Context, words ...string) (string, error) {
	var out, log bytes.Buffer
	cmd := s.command(ctx, words...)
	cmd.Stdout, cmd.Stderr = &out, &log
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(words, " "), err, &out, &log)
	}
	return strings.TrimSpace(out.String()), err
}

// presenter waits for the presenter's link to be printed, and follows the last one.
func presenter(t *testing.T, printed func() string) *api.Client {
	t.Helper()
	var links [][]string
	testbed.Eventually(t, "the presenter's link is printed", func() bool {
		links = regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/#token=(\S+)\s`).FindAllStringSubmatch(printed(), -1)
		return links != nil
	})
	link := links[len(links)-1]
	return &api.Client{URL: link[1], Token: link[2]}
}
