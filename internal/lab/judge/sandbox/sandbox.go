// Package sandbox runs the judge on someone else's script in a process of its own, since the interpreter
// bounds a script's steps but not its memory, nor the time that one step takes.
package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"hongbao/internal/lab/judge"
	"hongbao/internal/lab/locks"
)

// A Job is one script to judge.
type Job struct {
	File, Source string
	Options      judge.Options
	Timeout      time.Duration
}

// A message is one line of the process's output. The last has the result.
type message struct {
	Story         *judge.Story
	Result        *judge.Result
	States, Moves int
}

// Search is like [judge.Search], in a process that the command starts, and that must call [Serve].
// An error means that ctx has ended, or that the process could not start.
func Search(ctx context.Context, command []string, job Job, observer judge.Observer) (judge.Result, error) {
	bounded, cancel := context.WithTimeout(ctx, job.Timeout+2*maxSilence)
	defer cancel()
	cmd := exec.CommandContext(bounded, command[0], command[1:]...)
	var lastWords bytes.Buffer
	cmd.Stderr = &lastWords
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := cmp.Or(inputErr, outputErr); err != nil {
		return judge.Result{}, err
	}
	if err := cmd.Start(); err != nil {
		return judge.Result{}, fmt.Errorf("starting the judge's process: %w", err)
	}
	_ = json.NewEncoder(input).Encode(job) // if that fails, there is no result
	var last message
	for messages := json.NewDecoder(output); last.Result == nil; {
		if last = (message{}); messages.Decode(&last) != nil {
			break
		}
		if last.Story != nil && observer.Found != nil {
			observer.Found(*last.Story)
		} else if last.States > 0 && observer.Progress != nil {
			observer.Progress(last.States, last.Moves)
		}
	}
	cancel()
	_ = cmd.Wait() // the result says more
	if last.Result != nil || ctx.Err() != nil {
		return *cmp.Or(last.Result, &judge.Result{}), ctx.Err()
	}
	words, _, _ := strings.Cut(lastWords.String(), "\n")
	return errorResult(&locks.Error{File: job.File,
		Err: fmt.Errorf("it brought down the judge's process: %s", words)}), nil
}

func errorResult(err error) judge.Result {
	return judge.Result{Verdict: judge.Error, Reason: locks.Text{EN: err.Error(), ZH: err.Error()}}
}
