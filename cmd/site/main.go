// Command site writes the playground as a static site, which any web server can serve, under any path.
//
//	go run ./cmd/site DIR
package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"hongbao/internal/lab/playground"
	"hongbao/web/page"
)

//go:embed index.html worker.js
var ownFiles embed.FS

func main() {
	if len(os.Args) != 2 || strings.HasPrefix(os.Args[1], "-") {
		fmt.Fprintln(os.Stderr, "usage: go run ./cmd/site DIR")
		os.Exit(2)
	}
	if err := write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "site:", err)
		os.Exit(1)
	}
	fmt.Println("The site is in", os.Args[1], "and needs a web server, such as: python3 -m http.server -d", os.Args[1])
}

// write takes only a folder that is new or empty, so that it writes over nothing.
func write(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; remove it, or name a new folder", dir)
	}
	if err := os.CopyFS(dir, ownFiles); err != nil {
		return err
	}
	for _, folder := range []string{"art", "core", "play"} {
		files, err := fs.Sub(page.Files(), folder)
		if err == nil {
			err = os.CopyFS(filepath.Join(dir, folder), files)
		}
		if err != nil {
			return err
		}
	}
	puzzles, err := json.Marshal(playground.List())
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "puzzles.json"), puzzles, 0o666); err != nil {
		return err
	}
	return buildEngine(dir)
}

func buildEngine(dir string) error {
	engine := filepath.Join(dir, "engine.wasm")
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", engine, "hongbao/cmd/site/engine")
	build.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the engine, which takes Go and the repository: %w\n%s", err, output)
	}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	glue, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm", "wasm_exec.js"))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "wasm_exec.js"), glue, 0o666)
}
