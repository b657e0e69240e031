package lesson_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"hongbao/internal/lab/judge"
	"hongbao/internal/lab/lesson"
	"hongbao/internal/lab/lesson/terminal"
)

// What each strategy does in a rush, and when its holder crashes, freezes and hangs.
var table = map[string][4]string{
	"local":           {"overpaid flows", "overpaid resumes", "overpaid resumes", "overpaid resumes"},
	"none":            {"overpaid flows", "overpaid flows", "overpaid resumes", "overpaid resumes"},
	"sql-row":         {"exact flows", "exact resumes", "exact waits", "exact waits"},
	"redis-setnx":     {"exact flows", "exact stuck", "exact waits", "exact waits"},
	"redis-expire":    {"exact flows", "exact stuck", "overpaid resumes", "overpaid resumes"},
	"redis-timestamp": {"exact flows", "overpaid resumes", "overpaid resumes", "overpaid resumes"},
	"redis-getset":    {"exact flows", "exact resumes", "overpaid resumes", "overpaid resumes"},
	"redis-token":     {"exact flows", "exact resumes", "overpaid resumes", "overpaid resumes"},
	"redis-fenced":    {"exact flows", "exact resumes", "exact resumes", "exact resumes"},
	"zk-persistent":   {"exact flows", "exact stuck", "exact waits", "exact waits"},
	"zk-ephemeral":    {"exact flows", "exact resumes", "overpaid resumes", "exact waits"},
	"zk-queue":        {"exact flows", "exact resumes", "overpaid resumes", "exact waits"},
	"zk-fenced":       {"exact flows", "exact resumes", "exact resumes", "exact waits"},
	"cas":             {"exact flows", "exact resumes", "exact resumes", "exact resumes"},
	"batched":         {"exact flows", "exact resumes", "exact resumes", "exact resumes"},
}

func holdAgainstTable(t *testing.T, cells []lesson.Cell, hasPostgres bool) {
	for i, cell := range cells {
		if cell.Strategy == "sql-row" && !hasPostgres {
			if !strings.Contains(cell.Skipped, "needs PostgreSQL") {
				t.Errorf("sql-row was skipped with %q", cell.Skipped)
			}
			continue
		}
		got, want := fmt.Sprint(cell.Worst.Money, " ", cell.Worst.Progress), table[cell.Strategy][i%len(lesson.Columns)]
		if got != want || !cell.Confirmed ||
			slices.Contains(cell.Broken, judge.Money) != strings.Contains(want, "overpaid") ||
			slices.Contains(cell.Broken, judge.Progress) != strings.Contains(want, "stuck") {
			t.Errorf("%s in a %s is %q, not %q. It breaks %v; confirmed: %v\n%s", cell.Strategy, cell.Column, got, want,
				cell.Broken, cell.Confirmed, printedAct(cell.Worst.Act))
		}
	}
}

func printedAct(act lesson.Act) string {
	var out strings.Builder
	terminal.Terminal{Out: &out, Width: 160}.Act(context.Background(), act)
	return out.String()
}

func TestTheWholeMatrixIsAsTheTableSays(t *testing.T) {
	onBothStores(t, func(t *testing.T, lab lesson.Lab, hasPostgres bool) {
		cells, err := lab.Matrix(t.Context(), nil, nil)
		must(t, err)
		if len(cells) != len(table)*len(lesson.Columns) {
			t.Fatalf("%d cells were measured", len(cells))
		}
		holdAgainstTable(t, cells, hasPostgres)
	})
}

func TestTheMatrixFindsTheTakeoverRaceAndReportsEachCell(t *testing.T) {
	t.Parallel()
	reported := 0
	cells, err := innerLab(t).Matrix(t.Context(), []string{"redis-timestamp", "batched", "sql-row"}, func(lesson.Cell) {
		reported++
	})
	must(t, err)
	holdAgainstTable(t, cells, false)
	if reported != len(cells) {
		t.Fatalf("%d of %d cells were reported", reported, len(cells))
	}
}

func TestAnUnknownStrategyIsNoSkippedRow(t *testing.T) {
	t.Parallel()
	if _, err := innerLab(t).Matrix(t.Context(), []string{"nope"}, nil); err == nil ||
		errors.Is(err, lesson.ErrUnavailable) {
		t.Fatalf("got %v", err)
	}
}
