package lockclient_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"hongbao/internal/cluster"
)

// The program is the one in the manual, so the manual can't go stale.
func TestAnotherModuleCanUseTheLibrary(t *testing.T) {
	t.Parallel()
	s := newScene(t, sharedServer(t, cluster.Builtin).Addr())
	root, err := filepath.Abs("..")
	s.ok(err)
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(root, name))
		s.ok(err)
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	program := regexp.MustCompile("(?s)```go\n(package main\n.*?)```").FindStringSubmatch(read("docs/lockclient.md"))[1]
	// Our own requirements and sums keep the build off the network.
	goMod := strings.Replace(read("go.mod"), "module hongbao", "module example.com/report", 1) +
		fmt.Sprintf("\nrequire hongbao v0.0.0\nreplace hongbao => %q\n", root)

	dir := t.TempDir()
	for name, text := range map[string]string{"main.go": program, "go.mod": goMod, "go.sum": read("go.sum")} {
		s.ok(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	run := exec.Command("go", "run", ".", s.address)
	run.Dir, run.Env = dir, append(os.Environ(), "GOWORK=off", "GOPROXY=off")
	if output, err := run.CombinedOutput(); err != nil ||
		!strings.HasPrefix(string(output), "holding the lock, with token ") {
		t.Fatalf("%v\n%s", err, output)
	}
}
