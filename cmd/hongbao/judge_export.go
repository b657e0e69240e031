package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"hongbao/internal/lab/judge"
	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/playground"
	"hongbao/web/page"
)

var notInAName = regexp.MustCompile(`[^\pL\pN_]+`)

// export writes a page for each story. Its name has the lock's folders in it, since students' files have one name.
func (c *judgeCommand) export(rulings []*ruling) error {
	taken := map[string]int{}
	for _, r := range rulings {
		if c.Export == "" || r.inGo || r.Verdict != judge.Fail {
			continue
		}
		script, err := locks.Compile(r.name, r.source) // the sandbox has run it along these same schedules
		if err != nil {
			return err
		}
		name := strings.Trim(notInAName.ReplaceAllString(scriptName.ReplaceAllString(r.name, ""), "-"), "-")
		if taken[strings.ToLower(name)]++; taken[strings.ToLower(name)] > 1 {
			name += fmt.Sprint(".", taken[strings.ToLower(name)])
		}
		for _, story := range r.Stories {
			game := judge.NewModel(script, r.options).Play(story.Schedule())
			html, err := page.Standalone(playground.Recording{Title: filepath.Base(r.name), Game: game})
			if err == nil {
				err = os.WriteFile(filepath.Join(c.Export, fmt.Sprintf("%s.%s.html", name, story.Rule)), html, 0o666)
			}
			if err != nil {
				return fmt.Errorf("--export: %w", err)
			}
		}
	}
	return nil
}
