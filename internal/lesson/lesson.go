package lesson

import (
	"context"
	"errors"
	"net/http"
)

// A Track is a group of lessons.
type Track string

// The tracks.
const (
	Main Track = "main" // the story, in order
	Side Track = "side"
)

// A Lesson is a question, and a script whose measurements answer it.
type Lesson struct {
	Name     string `json:"name"`
	Track    Track  `json:"track"`
	Title    Text   `json:"title"`
	Intro    Text   `json:"intro"`
	Question Text   `json:"question"` // to predict before the run
	Choices  []Text `json:"choices"`
	Moral    Text   `json:"moral"`          // to read after the run
	Closing  Text   `json:"closing"`        // the question that the next lesson answers
	Next     string `json:"next,omitempty"` // that lesson's name
	// Strategies are those that it plays, all of which must be available.
	Strategies []string `json:"strategies"`
}

// MinReplicas is how many replicas a lesson needs.
const MinReplicas = 3

// A Lab is a set of running replicas in lab mode. Those that don't answer are left out.
type Lab struct {
	URLs  []string
	Token string
	HTTP  *http.Client // nil means http.DefaultClient
}

// Catalogue lists the lessons, the main track first.
func Catalogue() []Lesson { return nil }

// Play plays one lesson, which takes some seconds, and deletes its envelopes.
func (l Lab) Play(ctx context.Context, name string) (*Trace, error) {
	return nil, errors.New("no lesson is written yet")
}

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
	Worst  Trial   `json:"worst"`
	Trials []Trial `json:"trials,omitempty"`
}

// A Trial is one script of a cell.
type Trial struct {
	Script Text `json:"script"` // what was done
	Outcome
}

// Matrix measures the named strategies, or with none the whole ladder, in every
// column. It calls done, which may be nil, with each cell as it is finished, one
// call at a time, and returns the cells row by row.
func (l Lab) Matrix(ctx context.Context, strategies []string, done func(Cell)) ([]Cell, error) {
	return nil, errors.New("no script is written yet")
}
