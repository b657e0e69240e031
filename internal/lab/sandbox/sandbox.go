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
	"hongbao/internal/lab/playground"
)

// A Job is one script to judge.
type Job struct {
	File, Source string
	Options      judge.Options
	Timeout      time.Duration

	Schedule string              // if set, it is played, and nothing is searched
	Request  *playground.Request // if set, this is answered, and only the timeout counts beside it
}

// A message is one line of the process's output. The last has the result.
type message struct {
	Story         *judge.Story
	Result        *judge.Result
	Reply         *playground.Reply
	States, Moves int
}

func (m *message) isLast() bool { return m.Result != nil || m.Reply != nil }

// Search is like [judge.Search], in a process that the command starts, and that must call [Serve].
// An error means that ctx has ended, or that the process could not start.
func Search(ctx context.Context, command []string, job Job, observer judge.Observer) (judge.Result, error) {
	last, err := run(ctx, command, job, observer)
	return *cmp.Or(last.Result, &judge.Result{}), err
}

// Answer is like [playground.Answer], as Search is like the judge's.
func Answer(ctx context.Context, command []string, request playground.Request) (playground.Reply, error) {
	return Play(ctx, command, Job{File: request.Name, Timeout: playground.SearchTime, Request: &request})
}

// Play does a job that has a schedule or a request.
func Play(ctx context.Context, command []string, job Job) (playground.Reply, error) {
	last, err := run(ctx, command, job, judge.Observer{})
	if last.Result != nil {
		return playground.Refusal(last.Result.Reason), err
	}
	return *cmp.Or(last.Reply, &playground.Reply{}), err
}

func run(ctx context.Context, command []string, job Job, observer judge.Observer) (last message, _ error) {
	bounded, cancel := context.WithTimeout(ctx, job.Timeout+2*maxSilence)
	defer cancel()
	cmd := exec.CommandContext(bounded, command[0], command[1:]...)
	var lastWords bytes.Buffer
	cmd.Stderr = &lastWords
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := cmp.Or(inputErr, outputErr); err != nil {
		return last, err
	}
	if err := cmd.Start(); err != nil {
		return last, fmt.Errorf("starting the judge's process: %w", err)
	}
	_ = json.NewEncoder(input).Encode(job) // if that fails, there is no result
	for messages := json.NewDecoder(output); !last.isLast(); {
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
	if last.isLast() || ctx.Err() != nil {
		return last, ctx.Err()
	}
	words, _, _ := strings.Cut(lastWords.String(), "\n")
	fault := &locks.Error{File: job.File, Err: fmt.Errorf("it brought down the judge's process: %s", words)}
	return message{Result: new(errorResult(fault))}, nil
}

func errorResult(err error) judge.Result {
	return judge.Result{Verdict: judge.Error, Reason: locks.Verbatim(err.Error())}
}
