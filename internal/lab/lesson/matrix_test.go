package lesson_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"hongbao/internal/lab/lesson"
	"hongbao/internal/lab/lesson/terminal"
)

// What each strategy does in a rush, and when its holder crashes, freezes and hangs.
var table = map[string][4]string{
	"local":           {"overpaid flows", "overpaid resumes", "overpaid resumes", "overpaid resumes"},
	"none":            {"overpaid flows", "exact resumes", "overpaid resumes", "overpaid resumes"},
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

var passesTheJudge = []string{"sql-row", "redis-fenced", "zk-fenced", "cas", "batched"}

func judgement(cells []lesson.Cell) string {
	var out strings.Builder
	terminal.Terminal{Out: &out, Width: 160}.Judgement(context.Background(), cells)
	return out.String()
}

func holdAgainstTable(t *testing.T, cells []lesson.Cell, hasPostgres bool) {
	for row := range slices.Chunk(cells, len(lesson.Columns)) {
		name := row[0].Strategy
		if name == "sql-row" && !hasPostgres {
			if !strings.Contains(row[0].Skipped, "needs PostgreSQL") {
				t.Errorf("sql-row was skipped with %q", row[0].Skipped)
			}
			continue
		}
		var got [4]string
		for i, cell := range row {
			got[i] = string(cell.Worst.Money) + " " + string(cell.Worst.Progress)
		}
		if got != table[name] || lesson.Passes(row) != slices.Contains(passesTheJudge, name) {
			t.Errorf("%s measures as %q, and the table says %q:\n%s", name, got, table[name], judgement(row))
		}
	}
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
	if script := cells[1].Worst.Script.EN; reported != len(cells) ||
		!strings.Contains(script, "between one's GET and its DEL") {
		t.Fatalf("%d of %d cells were reported, and the worst crash was when %s", reported, len(cells), script)
	}
}

func TestAnUnknownStrategyIsNoSkippedRow(t *testing.T) {
	t.Parallel()
	if _, err := innerLab(t).Matrix(t.Context(), []string{"nope"}, nil); err == nil ||
		errors.Is(err, lesson.ErrUnavailable) {
		t.Fatalf("got %v", err)
	}
}
