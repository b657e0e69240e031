package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"
	"golang.org/x/text/width"

	"hongbao/internal/lab/lesson"
	"hongbao/internal/lab/lesson/terminal"
	"hongbao/internal/lab/locks"
	"hongbao/web/api"
)

type lessonCommand struct {
	Name     string `arg:"" optional:"" predictor:"lesson" help:"The lesson to play. With none, list them."`
	Matrix   bool   `help:"Measure every lock against every fault."`
	Strategy string `predictor:"strategy" placeholder:"S" help:"${lesson_strategy}"`

	Lang   string `group:"Output" enum:"en,zh" default:"en" help:"The narration's language: en or zh."`
	Source bool   `group:"Output" help:"Print each lock's source before its timeline."`
	Quick  bool   `group:"Output" help:"On a terminal: don't ask for a guess, and print all at once."`
	JSON   bool   `group:"Output" name:"json" help:"Print the catalogue, the trace or the cells as JSON."`
	targetFlags
}

func (*lessonCommand) Help() string {
	return `Forces one failure on real replicas, and tells what they did. Unless given --target or --attach, it
starts its own.

As a judge it exits 0 only if the lock is safe and makes progress in every cell, and otherwise 1.

Examples:

	hongbao lesson
	hongbao lesson frozen-holder
	hongbao lesson frozen-holder --strategy redis-fenced --lang zh
	hongbao lesson --matrix
	hongbao lesson --matrix --strategy exercise-1`
}

func (c *lessonCommand) Run(ctx context.Context, log zerolog.Logger) error {
	if err := c.check(); err != nil {
		return usageError(err)
	}
	var err error
	switch {
	case c.Name != "":
		err = c.play(ctx, log)
	case c.Matrix || c.Strategy != "":
		err = c.measure(ctx, log)
	case c.JSON:
		err = json.NewEncoder(os.Stdout).Encode(lesson.Catalogue())
	default:
		c.terminal().List(lesson.Catalogue())
	}
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func (c *lessonCommand) check() error {
	c.tidy()
	for i, target := range c.Targets {
		base, err := api.ParseURL(target)
		if err != nil {
			return fmt.Errorf("--target: %w", err)
		}
		c.Targets[i] = base.String()
	}
	if c.Name != "" && c.Matrix {
		return errors.New("--matrix plays scripts of its own; give either it or a lesson's name")
	}
	if c.Strategy != "" {
		strategy, err := locks.Find(c.Strategy)
		if err != nil {
			return fmt.Errorf("--%w", err)
		}
		c.Strategy = strategy.Name
	}
	if c.Replicas != nil && *c.Replicas < lesson.MinReplicas {
		return fmt.Errorf("--replicas: a lesson needs at least %d", lesson.MinReplicas)
	}
	if err := c.settle(defaultReplicas); err != nil {
		return fmt.Errorf("--%w", err)
	}
	return nil
}

func (c *lessonCommand) terminal() terminal.Terminal {
	const pipeWidth, pace = 120, 70 * time.Millisecond
	t := terminal.Terminal{Out: os.Stdout, Width: pipeWidth, Chinese: c.Lang == "zh"}
	if columns, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && columns > 0 {
		t.Width = columns
		if !c.Quick {
			t.Pace = pace
		}
	}
	return t
}

func (c *lessonCommand) play(ctx context.Context, log zerolog.Logger) error {
	chosen, err := lesson.Find(c.Name)
	if err != nil {
		return usageError(err)
	}
	if c.Strategy != "" {
		chosen = chosen.On(c.Strategy)
	}
	t, guess := c.terminal(), make(chan int, 1)
	var trace *lesson.Trace
	err = c.withLab(ctx, log, chosen.Strategies, func(ctx context.Context, lab lesson.Lab) (err error) {
		c.ask(t, chosen, guess)
		trace, err = lab.PlayLesson(ctx, chosen)
		return err
	})
	if err != nil {
		return err
	}
	if c.JSON {
		err = json.NewEncoder(os.Stdout).Encode(trace)
	} else {
		select {
		case guessed := <-guess:
			c.tell(ctx, t, trace, guessed)
		case <-ctx.Done():
			fmt.Println()
		}
	}
	if err == nil && c.Strategy == "" && !trace.AsExpected {
		return errors.New("the lesson did not go as it should")
	}
	return errors.Join(err, ctx.Err())
}

// ask puts the lesson's question, and returns at once, so that the lesson plays while the learner thinks.
func (c *lessonCommand) ask(t terminal.Terminal, chosen lesson.Lesson, guess chan<- int) {
	asks := !c.JSON && c.Strategy == ""
	if asks {
		t.Question(chosen)
	}
	if asks && t.Pace > 0 && isTerminal(os.Stdin) {
		go func() { guess <- readGuess(t, len(chosen.Choices)) }()
	} else {
		guess <- -1
	}
}

func (c *lessonCommand) tell(ctx context.Context, t terminal.Terminal, trace *lesson.Trace, guess int) {
	t.Legend()
	for i, act := range trace.Acts {
		if c.Source && (i == 0 || act.File != trace.Acts[i-1].File) {
			t.Source(act.File, trace.Sources[act.File])
		}
		t.Act(ctx, act)
	}
	if c.Strategy == "" && ctx.Err() == nil {
		t.Conclusion(trace, guess)
	}
}

// readGuess returns the index of a choice, or -1 for no guess.
func readGuess(t terminal.Terminal, choices int) int {
	for lines := bufio.NewScanner(os.Stdin); ; {
		t.Prompt(choices)
		if !lines.Scan() || strings.TrimSpace(lines.Text()) == "" {
			return -1
		}
		number, _ := strconv.Atoi(strings.Trim(width.Fold.String(lines.Text()), " ."))
		if number >= 1 && number <= choices {
			return number - 1
		}
	}
}

func (c *lessonCommand) measure(ctx context.Context, log zerolog.Logger) error {
	var strategies []string
	for _, strategy := range locks.Strategies {
		if strategy.Name == c.Strategy || (c.Strategy == "" && !strategy.Exercise) {
			strategies = append(strategies, strategy.Name)
		}
	}
	measured := 0
	progress := func(cell lesson.Cell) {
		if measured++; isTerminal(os.Stderr) {
			fmt.Fprintf(os.Stderr, "\r\x1b[K%d of %d cells: %s, %s", measured, len(strategies)*len(lesson.Columns),
				cell.Strategy, cell.Column)
		}
	}
	var cells []lesson.Cell
	err := c.withLab(ctx, log, strategies, func(ctx context.Context, lab lesson.Lab) (err error) {
		cells, err = lab.Matrix(ctx, strategies, progress)
		return err
	})
	if isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
	judging, t := c.Strategy != "", c.terminal()
	switch t.Pace = 0; {
	case err != nil:
	case judging && cells[0].Skipped != "":
		err = errors.New(cells[0].Skipped)
	case c.JSON:
		err = json.NewEncoder(os.Stdout).Encode(cells)
	case judging:
		t.Judgement(ctx, cells)
	default:
		t.Matrix(cells)
	}
	if err == nil && judging && !lesson.Passes(cells) {
		return &exitError{status: exitBroken}
	}
	return err
}
