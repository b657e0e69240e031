package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"hongbao/internal/lab/judge"
	"hongbao/internal/lab/playground"
	"hongbao/internal/lab/sandbox"
	"hongbao/web/page"
)

var notInAName = regexp.MustCompile(`[^\pL\pN_]+`)

// export writes a page for each story. Its name has the lock's folders in it, since students' files have one name.
func (c *judgeCommand) export(ctx context.Context, rulings []*ruling) error {
	taken := map[string]int{}
	for _, r := range rulings {
		if c.Export == "" || r.inGo {
			continue
		}
		name := strings.Trim(notInAName.ReplaceAllString(scriptName.ReplaceAllString(r.name, ""), "-"), "-")
		if taken[strings.ToLower(name)]++; taken[strings.ToLower(name)] > 1 {
			name += fmt.Sprint(".", taken[strings.ToLower(name)])
		}
		for _, story := range r.Stories {
			path := filepath.Join(c.Export, fmt.Sprintf("%s.%s.html", name, story.Rule))
			if err := c.writePage(ctx, path, r, story); err != nil {
				return fmt.Errorf("--export: %w", err)
			}
		}
	}
	return nil
}

func (c *judgeCommand) writePage(ctx context.Context, path string, r *ruling, story judge.Story) error {
	command, err := searchCommandLine()
	if err != nil {
		return err
	}
	job := c.job(r)
	job.Schedule = story.Schedule()
	reply, err := sandbox.Play(ctx, command, job)
	if err != nil {
		return err
	} else if len(reply.Scenes) == 0 {
		return errors.New(reply.Problem.EN)
	}
	html, err := page.Standalone(playground.Recording{Title: filepath.Base(r.name), Game: reply.Game})
	if err != nil {
		return err
	}
	return os.WriteFile(path, html, 0o666)
}
