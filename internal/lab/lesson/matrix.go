package lesson

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// So few scripts run at once that two cores keep every lease and session alive.
const (
	cellsAtOnce  = 10
	trialsAtOnce = 3 // in each cell
)

// A Column is one kind of trouble.
type Column string

// The columns of the matrix.
const (
	Rush   Column = "rush"
	Crash  Column = "crash"
	Freeze Column = "freeze"
	Hang   Column = "hang"
)

// Columns lists the columns in order.
var Columns = []Column{Rush, Crash, Freeze, Hang}

// A Cell is how one strategy fared in one kind of trouble.
type Cell struct {
	Strategy string `json:"strategy"`
	Column   Column `json:"column"`
	// Skipped says why the cell was not measured, and then the rest is empty.
	Skipped string `json:"skipped,omitempty"`
	// Worst is the trial that went worst, which the cell shows.
	Worst  Trial   `json:"worst,omitzero"`
	Trials []Trial `json:"trials,omitempty"`
}

// A Trial is one script of a cell.
type Trial struct {
	Script Text `json:"script"` // what was done
	Outcome
	Act Act `json:"-"`
}

// Passes reports whether the money was exact, the lock kept others out for as long
// as it was held in time, and payouts went on in the end.
func (t *Trial) Passes() bool {
	return t.Money == Exact && t.Breaches == 0 && t.Progress != Stuck && !t.Slow()
}

// Matrix measures the named strategies, or with none all but the homework, in every
// column. It calls done, which may be nil, with each cell as it is finished, one
// call at a time, and returns the cells row by row.
func (l Lab) Matrix(ctx context.Context, strategies []string, done func(Cell)) ([]Cell, error) {
	cast, err := l.cast(ctx)
	if err != nil {
		return nil, err
	}
	if len(strategies) == 0 {
		for _, strategy := range cast[0].Strategies {
			if !strategy.Exercise {
				strategies = append(strategies, strategy.Name)
			}
		}
	}
	cells := make([]Cell, len(strategies)*len(Columns))
	var reporting sync.Mutex
	measuring, ctx := errgroup.WithContext(ctx)
	measuring.SetLimit(cellsAtOnce)
	for i := range cells {
		cell := &cells[i]
		cell.Strategy, cell.Column = strategies[i/len(Columns)], Columns[i%len(Columns)]
		measuring.Go(func() error {
			if err := cast.measure(ctx, cell); err != nil {
				return fmt.Errorf("measuring %s in a %s: %w", cell.Strategy, cell.Column, err)
			}
			if done != nil {
				reporting.Lock()
				defer reporting.Unlock()
				done(*cell)
			}
			return nil
		})
	}
	if err := measuring.Wait(); err != nil {
		return nil, err
	}
	return cells, nil
}

// measure plays a column's first script, and then those that the lock's own calls suggest.
func (c cast) measure(ctx context.Context, cell *Cell) error {
	if err := cmp.Or(ctx.Err(), c.offers(cell.Strategy)); errors.Is(err, ErrUnavailable) {
		cell.Skipped = err.Error()
		return nil
	} else if err != nil {
		return err
	}
	try := func(ctx context.Context, s script) (*run, error) {
		s.strategy = cell.Strategy
		return c.play(ctx, s)
	}
	first, err := try(ctx, firstTrial[cell.Column])
	if err != nil {
		return err
	}
	further := furtherTrials(cell.Column, first)
	runs := append([]*run{first}, make([]*run, len(further))...)
	trials, ctx := errgroup.WithContext(ctx)
	trials.SetLimit(trialsAtOnce)
	for i, s := range further {
		trials.Go(func() (err error) {
			runs[i+1], err = try(ctx, s)
			return err
		})
	}
	if err := trials.Wait(); err != nil {
		return err
	}
	for _, played := range runs {
		cell.Trials = append(cell.Trials, Trial{Script: played.title, Outcome: played.outcome, Act: played.act()})
	}
	cell.Worst = slices.MaxFunc(cell.Trials, func(a, b Trial) int {
		return cmp.Or(
			slices.Index(worseMoney, a.Money)-slices.Index(worseMoney, b.Money),
			slices.Index(worseProgress, a.Progress)-slices.Index(worseProgress, b.Progress),
		)
	})
	return nil
}

var (
	worseMoney    = []Money{Exact, Wrong, Overpaid}
	worseProgress = []Progress{Flows, Resumes, Waits, Stuck}
)

// Passes is the judge's verdict: every cell was measured, and every trial passed.
func Passes(cells []Cell) bool {
	failed := func(trial Trial) bool { return !trial.Passes() }
	return !slices.ContainsFunc(cells, func(cell Cell) bool {
		return cell.Skipped != "" || slices.ContainsFunc(cell.Trials, failed)
	})
}
