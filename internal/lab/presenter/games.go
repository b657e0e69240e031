package presenter

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/playground"
	"hongbao/internal/lab/sandbox"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

const (
	// restFactor keeps the built-in locks' games to a quarter of one core, so that they can't slow the payouts.
	restFactor = 3
	// maxGameWait is how long a move waits for its turn.
	maxGameWait = 3 * time.Second
	// maxGameBytes has room for a script, as JSON.
	maxGameBytes = 2 * locks.MaxSourceBytes
)

// games are played one at a time in the gateway, and the presenter's own scripts one at a time in a sandbox.
type games struct {
	command            []string
	builtIn, sandboxed *semaphore.Weighted
}

func newGames(command []string) games {
	return games{command, semaphore.NewWeighted(1), semaphore.NewWeighted(1)}
}

func puzzles(w http.ResponseWriter, _ *http.Request) {
	httpserve.WriteJSON(w, http.StatusOK, playground.List())
}

func (p *Presenter) playGame(w http.ResponseWriter, r *http.Request) {
	var request struct {
		playground.Request
		student
	}
	if r.Body = http.MaxBytesReader(w, r.Body, maxGameBytes); !decode(w, r, &request) {
		return
	}
	guest := !httpserve.IsOperator(r, p.Token())
	if request.Judge && guest && p.class.isSet(request.Name) {
		httpserve.WriteJSON(w, http.StatusOK, playground.Refusal(locks.Say(
			"The judge keeps quiet while the class is solving this one.", "全班正在解这道题，裁判暂时不开口。")))
		return
	}
	if request.Source != "" && guest {
		httpserve.WriteJSON(w, http.StatusOK, playground.Refusal(locks.Say(
			"Here only the presenter can run a changed lock. Run hongbao demo on your own machine to edit one.",
			"这里只有主持人才能运行改过的锁。想自己改，请在你的电脑上运行 hongbao demo。")))
		return
	}
	reply, err := p.games.answer(r.Context(), request.Request)
	if err != nil {
		httpserve.WriteProblem(w, api.NewProblem(api.Busy, "the move could not be played; try it again: %v", err))
		return
	}
	if reply.SolvedIn > 0 && guest && !request.Judge {
		p.class.noteSolved(request.student, request.Name, reply.SolvedIn)
	}
	httpserve.WriteJSON(w, http.StatusOK, reply)
}

func (g games) answer(ctx context.Context, request playground.Request) (playground.Reply, error) {
	turn := g.builtIn
	if request.Source != "" {
		turn = g.sandboxed
	}
	waiting, cancel := context.WithTimeout(ctx, maxGameWait)
	defer cancel()
	if err := turn.Acquire(waiting, 1); err != nil {
		return playground.Reply{}, err
	}
	if request.Source != "" {
		defer turn.Release(1)
		return sandbox.Answer(ctx, g.command, request)
	}
	defer func(began time.Time) { time.AfterFunc(restFactor*time.Since(began), func() { turn.Release(1) }) }(time.Now())
	if request.Judge {
		return playground.Solution(request.Name), nil
	}
	return playground.Answer(ctx, request, nil), nil
}
