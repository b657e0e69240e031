//go:build unix

package stacktest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"testing"

	"hongbao/envelope"
	"hongbao/internal/testbed"
	"hongbao/loadgen"
	"hongbao/loadgen/check"
	"hongbao/web/api"
)

const (
	runLoadgen     = "run --rm -T loadgen --json "
	throughGateway = "--attach=false --target http://gateway:8080"

	// A paced load has money for minutes, so that it outlasts its fault on any machine. The test cuts it short.
	pacedRate, pacedShares, pacedCents = 400, 100_000, 10_000_000
)

// judged reads the report of loadgen or verify, which must have ended with the given status.
func judged(t *testing.T, status int, out string, err error) (report loadgen.Report) {
	t.Helper()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && exit.ExitCode() == status {
		err = nil
	} else if err == nil && status != 0 {
		err = fmt.Errorf("exit status 0, want %d:\n%s", status, out)
	}
	testbed.Need(t, err)
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		t.Fatalf("%v in the report:\n%s", err, out)
	}
	return report
}

func (s *stack) judge(t *testing.T, status int, args string) loadgen.Report {
	t.Helper()
	out, err := s.try(s.ctx, s.line(args)...)
	return judged(t, status, out, err)
}

// A load is a loadgen that runs in the stack.
type load struct {
	*stack
	envelope string
}

// underLoad causes a fault while money moves, and then checks the books. It returns loadgen's report.
func (s *stack) underLoad(t *testing.T, flags string, fault func(load)) loadgen.Report {
	t.Helper()
	l, before := load{stack: s}, s.envelopes(t)[0].ID
	var out string
	ended := make(chan error, 1)
	go func() {
		var err error
		out, err = s.try(s.ctx,
			s.line(fmt.Sprintf("%s --keep --patience 60s --rate %d --shares %d %s", runLoadgen, pacedRate, pacedShares,
				flags))...)
		ended <- err
	}()
	s.await(t, "loadgen makes its envelope", func() bool {
		l.envelope = s.envelopes(t)[0].ID
		return l.envelope != before || len(ended) > 0
	})
	if len(ended) > 0 {
		t.Fatalf("loadgen ended at once: %v", <-ended)
	}
	l.awaitPayouts(t)
	fault(l)
	l.awaitPayouts(t)

	s.docker(t, "kill", "--signal", "INT", s.containers(t, "loadgen")[0]) // as Ctrl-C: stop the load, and judge
	err := <-ended
	report := judged(t, 0, out, err)
	if report.Unknown != 0 || report.PaidCents != report.LedgerCents || report.Winners != report.LedgerClaims {
		t.Errorf("what the users were told is not the ledger: %+v", report.Judgement)
	}
	t.Logf("%d claims by %d replicas, %d retries, longest stall %.0f ms", report.Winners, report.Replicas,
		report.Retries, report.LongestStallMillis)
	l.drain(t)
	return report
}

// awaitPayouts returns once enough more users are paid to have reached every replica.
func (l load) awaitPayouts(t *testing.T) {
	t.Helper()
	var goal int64
	l.await(t, "more users are paid", func() bool {
		now, err := l.gateway.Envelope(l.ctx, l.envelope)
		if err == nil && goal == 0 {
			goal = now.Claimed + pacedRate
		}
		return err == nil && now.Claimed >= goal
	})
}

// drain pays out what the load left, and has the stored ledger audited to the last cent.
func (l load) drain(t *testing.T) {
	t.Helper()
	users := make([]string, api.MaxBatchUsers)
	for batch := range pacedShares / len(users) {
		for i := range users {
			users[i] = fmt.Sprintf("late-%d-%d", batch, i)
		}
		l.await(t, "a batch is answered", func() bool {
			_, err := l.gateway.ClaimBatch(l.ctx, l.envelope, api.BatchRequest{Users: users})
			return err == nil
		})
	}
	audit := l.judge(t, 0, "exec -T gateway hongbao verify --json "+l.envelope)
	if audit.Verdict != check.Pass || audit.LedgerCents != envelope.Cents(pacedCents) ||
		audit.LedgerClaims != pacedShares {
		t.Errorf("the drained ledger: %+v", audit.Judgement)
	}
}

// envelopes lists them all, newest first.
func (s *stack) envelopes(t *testing.T) []api.Envelope {
	t.Helper()
	list, err := s.gateway.Envelopes(s.ctx, "", 0)
	if err != nil || len(list.Envelopes) == 0 || list.Next != "" {
		t.Fatalf("listing the envelopes: %+v, %v", list, err)
	}
	return list.Envelopes
}
