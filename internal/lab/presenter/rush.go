package presenter

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"hongbao/envelope"
	"hongbao/loadgen"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

// A rush is made inside the gateway, so its limits are lower than those of `hongbao loadgen`.
const (
	maxRushUsers       = 2_000_000
	maxRushConcurrency = 1024
	rushWait           = 5 * time.Second
	discardTimeout     = 2 * time.Second
)

// A rushRequest asks for a crowd, on a new envelope or on one that exists.
type rushRequest struct {
	Terms       api.Terms `json:"terms"`
	Envelope    string    `json:"envelope"`
	Users       int       `json:"users"`
	Concurrency int       `json:"concurrency"`
	Rate        float64   `json:"rate"`
}

// startRush answers with the envelope as soon as it is open. The rest appears on the board.
// One rush runs at a time: a new one ends the load of the one before, which is still judged.
func (p *Presenter) startRush(w http.ResponseWriter, r *http.Request) {
	var request rushRequest
	if !decode(w, r, &request) {
		return
	}
	config, err := p.rushConfig(request)
	if err != nil {
		httpserve.WriteProblem(w, api.NewProblem(api.Invalid, "%v", err))
		return
	}
	stop := make(chan struct{})
	config.Stop = stop
	p.runs.takeOver(func() { close(stop) })

	opened, failed := make(chan api.Envelope, 1), make(chan error, 1)
	p.Go(func(ctx context.Context) { p.rush(ctx, config, opened, failed) })
	select {
	case e := <-opened:
		httpserve.WriteJSON(w, http.StatusAccepted, e)
	case err := <-failed:
		problem, ok := errors.AsType[*api.Problem](err)
		if !ok {
			problem = api.NewProblem(api.Busy, "the rush could not start: %v", err)
		}
		httpserve.WriteProblem(w, problem)
	}
}

func (p *Presenter) stopRush(w http.ResponseWriter, _ *http.Request) {
	p.runs.takeOver(func() {})
	w.WriteHeader(http.StatusNoContent)
}

func (p *Presenter) rushConfig(request rushRequest) (loadgen.Config, error) {
	request.Terms.Temporary = true
	config := loadgen.Config{
		Discover: p.readyURLs, Token: p.Token(), Wait: rushWait, Log: p.Log, Seed: rand.Uint64(),
		Terms: request.Terms, EnvelopeID: request.Envelope, Keep: true, // for the Lab to look into
		Users: request.Users, Concurrency: request.Concurrency, Rate: request.Rate,
	}
	if request.Envelope != "" {
		config.Name = func(user int) string { return zodiac[user%len(zodiac)] }
	}
	if err := config.Check(); err != nil {
		return config, err
	}
	if request.Users > maxRushUsers {
		return config, envelope.Invalid("users", "the limit is %d here; use fewer shares, or `hongbao loadgen`",
			maxRushUsers)
	}
	if request.Concurrency > maxRushConcurrency {
		return config, envelope.Invalid("concurrency", "the limit is %d here; use less, or `hongbao loadgen`",
			maxRushConcurrency)
	}
	return config, nil
}

// zodiac names the simulated crowd, so that nobody takes it for people.
var zodiac = strings.Split("鼠 Rat,牛 Ox,虎 Tiger,兔 Rabbit,龙 Dragon,蛇 Snake,马 Horse,羊 Goat,猴 Monkey,鸡 Rooster,狗 Dog,猪 Pig",
	",")

// rush sends on opened or on failed, and then sees the run through.
func (p *Presenter) rush(ctx context.Context, config loadgen.Config, opened chan<- api.Envelope, failed chan<- error) {
	var current *run
	config.OnEnvelope = func(e api.Envelope) {
		current = p.runs.add(e, config.EnvelopeID != "")
		opened <- e
	}
	config.OnProgress = func(progress loadgen.Progress) { p.runs.change(func() { current.note(progress) }) }
	report, err := loadgen.Run(ctx, config)
	if current == nil {
		failed <- err
		return
	}
	p.runs.change(func() {
		current.Running, current.Report = false, report
		if err != nil {
			current.Error = err.Error()
		}
	})
	p.discard(p.runs.forgetAllBut(keptRuns))
}

// readyURLs leaves out the replicas that are registered but down, which a rush would wait for.
func (p *Presenter) readyURLs(ctx context.Context) (urls []string, _ error) {
	replicas := p.Replicas()
	for i, state := range p.probeAll(ctx, replicas) {
		if state.State == ready {
			urls = append(urls, replicas[i].URL)
		}
	}
	return urls, nil
}

// discard deletes envelopes that rushes made. It also runs once the gateway's life has ended.
func (p *Presenter) discard(ids []string) {
	ctx, cancel := context.WithTimeout(context.Background(), discardTimeout)
	defer cancel()
	for _, id := range ids {
		if err := p.Any().Delete(ctx, id); err != nil && api.CodeOf(err) != api.NotFound {
			p.Log.Warn().Err(err).Msgf("a rush's envelope is left over; send DELETE /api/envelopes/%s later", id)
		}
	}
}
