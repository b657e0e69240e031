package presenter

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"hongbao/envelope"
	"hongbao/internal/lab/lesson"
	"hongbao/internal/lab/playground"
	"hongbao/web/api"
	"hongbao/web/gateway"
	"hongbao/web/httpserve"
	"hongbao/web/sheet"
)

const (
	votesPerQuestion = 2
	// maxAnswers bounds what guests can make the gateway keep.
	maxAnswers    = 50_000
	tallyInterval = 200 * time.Millisecond
)

// An agenda is what the presenter has the class do.
type agenda struct {
	Lesson string      `json:"lesson"`
	Vote   int         `json:"vote"` // which of the question's is open, or 0
	Says   lesson.Text `json:"says"` // the narration, once the lesson plays
	Puzzle string      `json:"puzzle"`
}

// classEntry is the board's entry "class", which phones follow. It leaves out the lesson's moral.
type classEntry struct {
	agenda
	Title       lesson.Text   `json:"title"`
	Question    lesson.Text   `json:"question"`
	Choices     []lesson.Text `json:"choices"`
	PuzzleTitle lesson.Text   `json:"puzzle_title"`
}

// tally is the board's entry "tally", for the presenter.
type tally struct {
	Lesson string                  `json:"lesson"`
	Votes  [votesPerQuestion][]int `json:"votes"` // by choice
	Solved int                     `json:"solved"`
}

// A student is whoever a phone says that it is.
type student struct {
	User   string `json:"user"`
	Player string `json:"player"` // the name that they gave
}

// An answerKey has one answer: a user's choice in a vote, or with vote 0, their fewest moves in a puzzle.
type answerKey struct {
	subject string
	vote    int
	user    string
}

type answer struct {
	player string
	value  int
}

// A class lasts as long as its gateway.
type class struct {
	mu      sync.Mutex
	now     classEntry
	answers map[answerKey]answer
	stale   bool // the tally is
}

func (p *Presenter) watchClass() {
	c := &p.class
	c.answers, c.stale = map[answerKey]answer{}, true
	p.ShowToAll("class", c.now)
	p.Every(tallyInterval, func(context.Context, gateway.Attendance) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.stale {
			p.Show("tally", c.count())
		}
		c.stale = false
	})
}

func (c *class) count() tally {
	counted := tally{Lesson: c.now.Lesson}
	for i := range counted.Votes {
		counted.Votes[i] = make([]int, len(c.now.Choices))
	}
	for key, given := range c.answers {
		if key.vote > 0 && key.subject == c.now.Lesson {
			counted.Votes[key.vote-1][given.value]++
		} else if key.vote == 0 && key.subject == c.now.Puzzle {
			counted.Solved++
		}
	}
	return counted
}

func (p *Presenter) setAgenda(w http.ResponseWriter, r *http.Request) {
	var next classEntry
	if !decode(w, r, &next.agenda) {
		return
	}
	for _, l := range lesson.Catalogue() {
		if l.Name == next.Lesson {
			next.Title, next.Question, next.Choices = l.Title, l.Question, l.Choices
		}
	}
	if next.Puzzle != "" {
		for _, puzzle := range playground.List().Puzzles {
			if puzzle.Name == next.Puzzle {
				next.PuzzleTitle = puzzle.Title
			}
		}
	}
	if next.Lesson != "" && next.Choices == nil || next.Puzzle != "" && next.PuzzleTitle.EN == "" ||
		next.Vote < 0 || next.Vote > votesPerQuestion {
		httpserve.WriteProblem(w, api.NewProblem(api.Invalid,
			"name a lesson and a puzzle that exist, and vote 0, 1 or 2"))
		return
	}
	p.class.mu.Lock()
	defer p.class.mu.Unlock()
	p.class.now, p.class.stale = next, true
	p.ShowToAll("class", next)
	w.WriteHeader(http.StatusNoContent)
}

// vote takes a phone's choice, in place of its earlier one in the same vote.
func (p *Presenter) vote(w http.ResponseWriter, r *http.Request) {
	var ballot struct {
		student
		Lesson string `json:"lesson"`
		Vote   int    `json:"vote"`
		Choice int    `json:"choice"`
	}
	if r.Body = http.MaxBytesReader(w, r.Body, maxGameBytes); !decode(w, r, &ballot) {
		return
	}
	c := &p.class
	c.mu.Lock()
	var err error
	switch {
	case ballot.Vote == 0 || ballot.Vote != c.now.Vote || ballot.Lesson != c.now.Lesson:
		err = api.NewProblem(api.Conflict, "that vote is not open")
	case ballot.Choice < 0 || ballot.Choice >= len(c.now.Choices):
		err = api.NewProblem(api.Invalid, "choice: must be from 0 to %d", len(c.now.Choices)-1)
	default:
		err = c.keep(ballot.student, c.now.Lesson, ballot.Vote, ballot.Choice)
	}
	if c.mu.Unlock(); err != nil {
		httpserve.WriteProblem(w, gateway.ProblemOf(err))
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// keep needs the mutex.
func (c *class) keep(who student, subject string, vote, value int) error {
	player, err := envelope.CleanText("player", who.Player, envelope.MaxNameChars)
	if err != nil || who.User == "" || len(who.User) > envelope.MaxUserBytes {
		return api.NewProblem(api.Invalid,
			"give a user of at most %d bytes, and a player's name of at most %d characters",
			envelope.MaxUserBytes, envelope.MaxNameChars)
	}
	key := answerKey{subject, vote, strings.Clone(who.User)} // which points into the request
	earlier, known := c.answers[key]
	if !known && len(c.answers) >= maxAnswers {
		return api.NewProblem(api.Full, "the class has %d answers, which is the most; start the gateway again",
			maxAnswers)
	} else if known && vote == 0 {
		value = min(value, earlier.value)
	}
	c.answers[key], c.stale = answer{strings.Clone(player), value}, true
	return nil
}

func (c *class) isSet(puzzle string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return puzzle == c.now.Puzzle
}

// noteSolved counts only the puzzle that is set.
func (c *class) noteSolved(who student, puzzle string, moves int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if puzzle == c.now.Puzzle {
		_ = c.keep(who, c.now.Puzzle, 0, moves) // the game counts for its player, whether or not it does for the class
	}
}

func (p *Presenter) results(w http.ResponseWriter, _ *http.Request) {
	p.class.mu.Lock()
	answers := maps.Clone(p.class.answers)
	p.class.mu.Unlock()
	rows := [][]string{{"lesson", "vote", "choice", "puzzle", "moves", "name", "user"}}
	for _, key := range slices.SortedFunc(maps.Keys(answers), func(a, b answerKey) int {
		return cmp.Or(cmp.Compare(a.subject, b.subject), a.vote-b.vote, cmp.Compare(a.user, b.user))
	}) {
		given := answers[key]
		row := []string{"", "", "", key.subject, strconv.Itoa(given.value)}
		if key.vote > 0 {
			row = []string{key.subject, strconv.Itoa(key.vote), string(rune('A' + given.value)), "", ""}
		}
		rows = append(rows, append(row, sheet.Text(given.player), sheet.Text(key.user)))
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	_ = sheet.NewWriter(w).WriteAll(rows) // only a reader who has left makes it fail
}
