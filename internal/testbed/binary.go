package testbed

import (
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"hongbao/internal/cluster"
)

// keepBinary holds the folder's guard for the life of the test process, whose end removes it.
var keepBinary func()

// Binary returns the path of the hongbao program, built once per test process.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var buildOnce = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	dependOn(root)

	var dir string
	if dir, keepBinary, err = cluster.TempDir("hongbao-binary-"); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "hongbao")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/hongbao")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		keepBinary()
		return "", fmt.Errorf("build hongbao: %w\n%s", err, output)
	}
	return path, nil
})

// dependOn lists the module's folders. "go test" notes what a test opens, and would
// otherwise reuse a result from before a change to the program.
func dependOn(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
}
