package lesson

import (
	"hongbao/envelope"
	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
)

// Text is one passage in English and in Simplified Chinese.
type Text = locks.Text

// A Trace is one lesson as it was played.
type Trace struct {
	Lesson Lesson `json:"lesson"`
	Acts   []Act  `json:"acts"`
	// Answer is the index of the choice that the measurements bear out, or -1 if none.
	Answer int `json:"answer"`
	// AsExpected says that this is the answer which the lesson's moral speaks of.
	AsExpected bool `json:"as_expected"`
	// Sources holds the text of the files that the steps name.
	Sources map[string]string `json:"sources"`
}

// An Act is the story of one envelope. A lesson that compares two locks has two.
type Act struct {
	Title    Text     `json:"title"`
	Strategy string   `json:"strategy"`
	File     string   `json:"file"`  // the lock's source, a key of the trace's Sources, or empty
	Lanes    []string `json:"lanes"` // the replicas
	Steps    []Step   `json:"steps"`
	Outcome  Outcome  `json:"outcome"`
}

// Note is the kind of a step that is the narrator's, and in no lane.
const Note probe.Kind = "note"

// A LaneState is what a replica is doing.
type LaneState string

// The states of a lane.
const (
	Idle    LaneState = "idle"
	Waiting LaneState = "waiting" // for the lock
	Holding LaneState = "holding" // or so it believes
	Frozen  LaneState = "frozen"
	Crashed LaneState = "crashed"
	CutOff  LaneState = "cut"
)

// A Step is one moment of an act.
type Step struct {
	AtMillis float64    `json:"at_ms"` // since the act began
	Lane     string     `json:"lane,omitempty"`
	Kind     probe.Kind `json:"kind"`
	User     string     `json:"user,omitempty"`
	Label    Text       `json:"label"` // a few words, to fit in a lane
	Text     Text       `json:"text"`  // a whole sentence
	File     string     `json:"file,omitempty"`
	Line     int        `json:"line,omitempty"`

	State LaneState `json:"state,omitempty"` // of the lane, after this step
	// States has every lane's state after this step, which steps that are left out may have changed.
	States  []LaneState `json:"states"`
	Watches string      `json:"watches,omitempty"` // the lane whose node this one now watches
	// Alarm marks a step at which a second replica came to hold the lock, or money was paid twice.
	Alarm bool `json:"alarm,omitempty"`

	Cents          envelope.Cents `json:"cents,omitempty"` // paid by this step
	RemainingCents envelope.Cents `json:"remaining_cents"` // by the stored fund, after this step
	PaidCents      envelope.Cents `json:"paid_cents"`      // by all steps so far
}

// Money says whether the books were right.
type Money string

// What can become of the money.
const (
	Exact    Money = "exact" // nothing was paid that the fund did not record
	Overpaid Money = "overpaid"
	Wrong    Money = "wrong" // the checker found another promise broken
)

// Progress says what became of the other users while a holder was in trouble.
type Progress string

// The kinds of progress, from best to worst.
const (
	Flows   Progress = "flows"   // there was no fault
	Resumes Progress = "resumes" // others were paid while the holder was still out
	Waits   Progress = "waits"   // nobody was paid until the holder came back
	Stuck   Progress = "stuck"   // nobody was paid again, for as long as we watched
)

// An Outcome is what was measured on one envelope.
type Outcome struct {
	Verdict    string         `json:"verdict"` // the checker's: pass, fail or unknown
	Evidence   string         `json:"evidence,omitempty"`
	Money      Money          `json:"money"`
	TotalCents envelope.Cents `json:"total_cents"`
	PaidCents  envelope.Cents `json:"paid_cents"`
	Shares     int64          `json:"shares"`
	Winners    int64          `json:"winners"`

	Progress    Progress `json:"progress"`
	StallMillis int64    `json:"stall_ms"` // from the fault to the next payment; with no fault, the longest hand-over

	// Overlaps counts the times that a payer took the lock while another still believed that it held it.
	Overlaps int `json:"overlaps"`
	// Figures are what else the script counted, such as wake-ups per release.
	Figures []Figure `json:"figures,omitempty"`
	// Summary says all this in a sentence.
	Summary Text `json:"summary"`
}

// A Figure is one named measurement.
type Figure struct {
	Name  string  `json:"name"`
	Label Text    `json:"label"`
	Value float64 `json:"value"`
}
