package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"hongbao/internal/cluster"
	"hongbao/internal/lab/lesson"
	"hongbao/internal/testbed"
)

// A tutorialStep is a command of the tutorial, and the pieces of output that it promises, in order.
type tutorialStep struct {
	arguments string
	status    int
	promised  []string
}

var (
	consoleBlock    = regexp.MustCompile("(?s)```console\n(.*?)```")
	tutorialCommand = regexp.MustCompile(`^\$ hongbao (.*?)( +# exits 1)?$`)
)

func readTutorial(t *testing.T) (steps []tutorialStep) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range consoleBlock.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r", ""), -1) {
		for line := range strings.SplitSeq(strings.TrimSpace(block[1]), "\n") {
			if command := tutorialCommand.FindStringSubmatch(line); command != nil {
				steps = append(steps, tutorialStep{arguments: command[1], status: min(len(command[2]), exitBroken)})
				continue
			}
			last := &steps[len(steps)-1]
			last.promised = append(last.promised, strings.Split(line, "…")...)
		}
	}
	return steps
}

// run takes the tutorial's folder of homework to lie in dir.
func (step tutorialStep) run(t *testing.T, settings, dir string) {
	line := settings + strings.Replace(step.arguments, "homework", filepath.Join(dir, "homework"), 1)
	output := startJudged(t, line).exits(step.status).stdout.String()
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	rest := oneLine(output)
	for _, piece := range step.promised {
		var found bool
		if _, rest, found = strings.Cut(rest, oneLine(piece)); !found {
			t.Fatalf("the tutorial promises %q, and it is not where it should be in:\n%s", piece, output)
		}
	}
}

func TestTheTutorialsCommandsDoWhatItSays(t *testing.T) {
	t.Parallel()
	steps, settings := readTutorial(t), ""
	if len(steps) < 20 {
		t.Fatalf("only %d commands were found", len(steps))
	}
	dir := t.TempDir()
	steps = slices.DeleteFunc(steps, func(step tutorialStep) bool { // each of these needs the one before
		return strings.Contains(step.arguments, "homework") &&
			t.Run(step.arguments, func(t *testing.T) { step.run(t, settings, dir) })
	})
	if os.Getenv("CI") != "true" { // a quick part, on the built-in stores
		quick := []string{"lesson local", "lesson none", "lesson fence --strategy redis-fenced",
			"judge zk-fenced"}
		steps = slices.DeleteFunc(steps, func(step tutorialStep) bool {
			return !slices.Contains(quick, step.arguments)
		})
		settings = "HONGBAO_ZK=builtin HONGBAO_REDIS=builtin "
	}
	var running sync.WaitGroup
	places := make(chan struct{}, 3)
	for _, step := range steps {
		places <- struct{}{}
		running.Go(func() {
			defer func() { <-places }()
			t.Run(step.arguments, func(t *testing.T) { step.run(t, settings, dir) })
		})
	}
	running.Wait()
}

func TestTheChineseTutorialHasTheSameCommands(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.zh.md")
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.ReplaceAll(string(page), "\r", ""), "\n")
	for _, step := range readTutorial(t) {
		if !slices.Contains(lines, "hongbao "+step.arguments) {
			t.Errorf("it lacks %q", step.arguments)
		}
	}
}

func TestLessonListsAndRefusesWrongUsage(t *testing.T) {
	t.Parallel()
	startJudged(t, "lesson").exits(0, "The story", "frozen-holder", "Side trips")
	startJudged(t, "lesson --lang zh").exits(0, "隔离")
	startJudged(t, "lesson fense").exits(exitUsage, `no lesson "fense"`, "fence")
	startJudged(t, "lesson --matrix --strategy redis").exits(exitUsage, "--strategy", "redis-token")
	startJudged(t, "lesson fence --matrix").exits(exitUsage, "either")
	startJudged(t, "lesson fence --replicas 2").exits(exitUsage, "at least 3")
}

func TestLessonPlaysOnReplicasThatAlreadyRun(t *testing.T) {
	t.Parallel()
	zk := testbed.Builtin(t)
	replicas := testbed.Replicas(t, cluster.ReplicaOptions{Count: lesson.MinReplicas, ZK: zk.Addr(), Lab: true})
	var trace lesson.Trace
	played := startJudged(t, "lesson none --json --attach --zk "+zk.Addr()).exits(0)
	if err := json.Unmarshal([]byte(played.stdout.String()), &trace); err != nil ||
		trace.Acts[0].Outcome.Money != lesson.Overpaid {
		t.Fatalf("%v in %s", err, played.stdout.String())
	}
	target := " --target " + replicas.URLs()[0]
	startJudged(t, "lesson local --source --zk "+zk.Addr()+target).exits(0, "Paid 300.00 of 100.00",
		"mutex.lock()")
	startJudged(t, "lesson local"+target).exits(exitCannotRun, "operator token")
	startJudged(t, "lesson --strategy redis-token --attach --zk "+zk.Addr()).exits(exitCannotRun, "needs Redis")
}
