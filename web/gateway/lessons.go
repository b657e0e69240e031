package gateway

import (
	"net/http"
	"slices"
	"sync"

	"hongbao/internal/lab/lesson"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

func (g *Gateway) lab() lesson.Lab {
	return lesson.Lab{URLs: g.replicaURLs(), Token: g.Token(), HTTP: g.direct}
}

// playLesson answers with the trace once the lesson has been played.
func (g *Gateway) playLesson(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if !slices.ContainsFunc(lesson.Catalogue(), func(l lesson.Lesson) bool { return l.Name == name }) {
		httpserve.WriteProblem(w, api.NewProblem(api.NotFound, "there is no lesson %.40q; `hongbao lesson` lists them", name))
		return
	}
	trace, err := g.lab().Play(r.Context(), name)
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

func (g *Gateway) changeMatrix(change func(*matrix)) {
	g.matrix.mu.Lock()
	defer g.matrix.mu.Unlock()
	change(&g.matrix)
	g.board.showOperator("matrix", &g.matrix)
}

// startMatrix measures in the background, unless that is under way, so that the
// presenter can go on to another view.
func (g *Gateway) startMatrix(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Strategies []string `json:"strategies"` // none means all
	}
	if !decode(w, r, &request) {
		return
	}
	g.changeMatrix(func(m *matrix) {
		if !m.Running {
			m.Running, m.Cells, m.Error = true, nil, ""
			g.work.Go(func() { g.measureMatrix(request.Strategies) })
		}
	})
	w.WriteHeader(http.StatusNoContent)
}

func (g *Gateway) measureMatrix(strategies []string) {
	_, err := g.lab().Matrix(g.life, strategies, func(cell lesson.Cell) {
		g.changeMatrix(func(m *matrix) { m.Cells = append(m.Cells, cell) })
	})
	g.changeMatrix(func(m *matrix) {
		m.Running = false
		if err != nil {
			m.Error = err.Error()
		}
	})
}
