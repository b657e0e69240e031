package lesson

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A Track is a group of lessons.
type Track string

// The tracks.
const (
	Main Track = "main" // the story, in order
	Side Track = "side"
)

// A Lesson is a question, and scripts whose measurements answer it.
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

	acts     []script
	timed    bool                // its acts compare speeds, so they play one after another
	answer   func([]Outcome) int // the choice that the acts' outcomes bear out, or -1
	expected int                 // the choice that the moral speaks of
}

// Catalogue lists the lessons, the main track first.
func Catalogue() []Lesson {
	lessons := []Lesson{
		localLesson, noneLesson, expireLesson, queueLesson, frozenLesson, fenceLesson,
		evictionLesson, batchingLesson, zookeeperLesson, herdLesson,
		setnxLesson, takeoverLesson, lateUnlockLesson, leaseLesson, casLesson, rowLesson,
	}
	for i := range lessons {
		lesson := &lessons[i]
		if i+1 < len(lessons) {
			lesson.Next = lessons[i+1].Name
		}
		for _, act := range lesson.acts {
			lesson.Strategies = append(lesson.Strategies, act.strategy)
		}
		lesson.Strategies = slices.Compact(lesson.Strategies)
	}
	return lessons
}

// Find returns the lesson with a name, as typed.
func Find(name string) (Lesson, error) {
	var names []string
	for _, lesson := range Catalogue() {
		if strings.EqualFold(lesson.Name, strings.TrimSpace(name)) {
			return lesson, nil
		}
		names = append(names, lesson.Name)
	}
	return Lesson{}, fmt.Errorf("there is no lesson %.40q; choose one of %s", name, strings.Join(names, ", "))
}

// Play plays one lesson, which takes some seconds, and deletes its envelopes.
func (l Lab) Play(ctx context.Context, name string) (*Trace, error) {
	lesson, err := Find(name)
	if err != nil {
		return nil, err
	}
	return l.PlayLesson(ctx, lesson)
}

// On returns a lesson that is this one's last act with another lock. It has no expected answer.
func (l Lesson) On(strategy string) Lesson {
	act := l.acts[len(l.acts)-1]
	act.strategy, act.title = strategy, text("%s, with %s", "%s，换用 %s", l.Name, strategy)
	l.acts, l.Strategies, l.answer = []script{act}, []string{strategy}, func([]Outcome) int { return -1 }
	return l
}

// PlayLesson is [Lab.Play] for a lesson in hand.
func (l Lab) PlayLesson(ctx context.Context, lesson Lesson) (*Trace, error) {
	cast, err := l.cast(ctx)
	if err != nil {
		return nil, err
	}
	for _, strategy := range lesson.Strategies {
		if err := cast.offers(strategy); err != nil {
			return nil, err
		}
	}

	trace := &Trace{Lesson: lesson, Acts: make([]Act, len(lesson.acts)), Sources: map[string]string{}}
	outcomes := make([]Outcome, len(lesson.acts))
	acts, ctx := errgroup.WithContext(ctx)
	if lesson.timed {
		acts.SetLimit(1)
	}
	for i, script := range lesson.acts {
		acts.Go(func() error {
			played, err := cast.play(ctx, script)
			if err == nil {
				trace.Acts[i], outcomes[i] = played.act(), played.outcome
			}
			return err
		})
	}
	if err := acts.Wait(); err != nil {
		return nil, fmt.Errorf("playing the lesson %s: %w", lesson.Name, err)
	}
	trace.Answer = lesson.answer(outcomes)
	trace.AsExpected = trace.Answer == lesson.expected
	for _, act := range lesson.acts {
		file, source := act.source()
		trace.Sources[file] = source.Text
	}
	return trace, nil
}

// firstTrue returns the index of the first choice that holds, or -1.
func firstTrue(choices ...bool) int { return slices.Index(choices, true) }
