package presenter

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"hongbao/internal/lab/lesson"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

func (p *Presenter) lab() lesson.Lab {
	return lesson.Lab{URLs: p.replicaURLs(), Token: p.Token()}
}

// playLesson answers with the trace once the lesson has been played.
func (p *Presenter) playLesson(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if !slices.ContainsFunc(lesson.Catalogue(), func(l lesson.Lesson) bool { return l.Name == name }) {
		httpserve.WriteProblem(w,
			api.NewProblem(api.NotFound, "there is no lesson %.40q; `hongbao lesson` lists them", name))
		return
	}
	trace, err := p.lab().Play(r.Context(), name)
	if err != nil {
		httpserve.WriteProblem(w, api.NewProblem(api.Busy, "the lesson could not be played: %v", err))
		return
	}
	httpserve.WriteJSON(w, http.StatusOK, trace)
}

// matrix is the board's entry "matrix". It fills in as cells are measured.
type matrix struct {
	mu      sync.Mutex
	Running bool          `json:"running"`
	Cells   []lesson.Cell `json:"cells"`
	Error   string        `json:"error,omitempty"`
}

func (p *Presenter) changeMatrix(change func(*matrix)) {
	p.matrix.mu.Lock()
	defer p.matrix.mu.Unlock()
	change(&p.matrix)
	p.Show("matrix", &p.matrix)
}

// startMatrix measures in the background, unless that is under way, so that the
// presenter can go on to another view.
func (p *Presenter) startMatrix(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Strategies []string `json:"strategies"` // none means all
	}
	if !decode(w, r, &request) {
		return
	}
	p.changeMatrix(func(m *matrix) {
		if !m.Running {
			m.Running, m.Cells, m.Error = true, nil, ""
			p.Go(func(ctx context.Context) { p.measureMatrix(ctx, request.Strategies) })
		}
	})
	w.WriteHeader(http.StatusNoContent)
}

func (p *Presenter) measureMatrix(ctx context.Context, strategies []string) {
	_, err := p.lab().Matrix(ctx, strategies, func(cell lesson.Cell) {
		p.changeMatrix(func(m *matrix) { m.Cells = append(m.Cells, cell) })
	})
	p.changeMatrix(func(m *matrix) {
		m.Running = false
		if err != nil {
			m.Error = err.Error()
		}
	})
}
