package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"hongbao/envelope/store"
)

type versionCommand struct{}

func (*versionCommand) Run() error {
	commit, changes := "unknown (built without version control information)", ""
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			switch {
			case setting.Key == "vcs.revision":
				commit = setting.Value
			case setting.Key == "vcs.modified" && setting.Value == "true":
				changes = " with local changes"
			}
		}
	}
	_, err := fmt.Printf("hongbao, commit %s%s\nstored format %d, %s, %s/%s\n",
		commit, changes, store.FormatVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
