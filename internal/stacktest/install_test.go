//go:build unix

package stacktest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hongbao/internal/testbed"
	"hongbao/loadgen"
)

func (s shell) run(t *testing.T, words ...string) string {
	t.Helper()
	out, err := s.try(t.Context(), words...)
	testbed.Need(t, err)
	return out
}

// install commits the files as they stand to a new repository, installs from a clone of
// that, and removes the clone. It returns the folder that was installed to, and the commit.
func install(t *testing.T) (bin, commit string) {
	bin, origin, clone := t.TempDir(), t.TempDir(), t.TempDir()
	plainGit := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	author := newShell(repository, append(plainGit, "GIT_DIR="+origin, "GIT_WORK_TREE=.")...)
	author.run(t, "git", "init")
	author.run(t, "git", "add", "--all")
	author.run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "Test")

	// An empty GOFLAGS would let "go env -w" have its say, so this spells out Go's default.
	user := newShell(clone, append(plainGit, "GOBIN="+bin, "GOFLAGS=-buildvcs=auto", "GOWORK=off")...)
	user.run(t, "git", "clone", "file://"+origin, ".")
	user.run(t, "go", "install", "./cmd/hongbao")
	testbed.Need(t, os.RemoveAll(clone))
	return bin, author.run(t, "git", "rev-parse", "HEAD")
}

func TestInstallFromACloneGivesOneProgramThatRunsAnywhere(t *testing.T) {
	if os.Getenv("CI") != "true" {
		t.Skip("it builds the program afresh, so it runs only with CI=true")
	}
	bin, commit := install(t)
	if files, err := os.ReadDir(bin); err != nil || len(files) != 1 {
		t.Fatalf("installed %v, %v; want one file", files, err)
	}
	hongbao := filepath.Join(bin, "hongbao")
	elsewhere := newShell(t.TempDir(), "PATH="+bin, "JAVA_HOME=", "ZOOKEEPER_HOME=") // with no Go, Java or Redis

	if version := elsewhere.run(t, hongbao, "version"); !strings.Contains(version, "commit "+commit+"\n") {
		t.Errorf("version says %q; want the commit %s, with no changes", version, commit)
	}

	var report loadgen.Report
	testbed.Need(t, json.Unmarshal([]byte(elsewhere.run(t, hongbao, "loadgen", "--json")), &report))
	if report.PaidCents != 10_000_000 || report.Winners != 20_000 {
		t.Errorf("loadgen paid %d cents to %d users", report.PaidCents, report.Winners)
	}

	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	testbed.Need(t, err)
	demo := elsewhere.command(t.Context(), hongbao, "demo", "--no-browser", "--listen", "127.0.0.1:0")
	demo.Stdout, demo.Stderr, demo.Cancel = out, t.Output(), func() error { return demo.Process.Signal(os.Interrupt) }
	testbed.Need(t, demo.Start())
	testbed.Need(t, out.Close())
	t.Cleanup(func() { _ = demo.Wait() }) // the end of the test has interrupted it
	gateway := presenter(t, func() string {
		printed, _ := os.ReadFile(out.Name())
		return string(printed)
	})
	checkPage(t, t.Context(), gateway)
	checkLesson(t, t.Context(), gateway, "none")
}
