package replica

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"hongbao/envelope"
	"hongbao/internal/lab/replica/probe"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

func checkFault(fault api.Fault) error {
	timed := []api.FaultKind{api.Freeze, api.Hang, api.Cut, api.DropReply}
	switch {
	case !slices.Contains(timed, fault.Kind) && fault.Kind != api.Crash && fault.Kind != api.Expire:
		return envelope.Invalid("kind", "%.40q is unknown; use crash, freeze, hang, cut, expire or drop-reply",
			fault.Kind)
	case slices.Contains(timed, fault.Kind) && (fault.Millis < 1 || fault.Millis > api.MaxFaultMillis):
		return envelope.Invalid("ms", "must be from 1 to %d for a %s", api.MaxFaultMillis, fault.Kind)
	case fault.HoldingMillis < 0 || fault.HoldingMillis > api.MaxFaultMillis:
		return envelope.Invalid("holding_ms", "must be from 0 to %d", api.MaxFaultMillis)
	}
	return nil
}

// fault answers when the fault is over, or just before a crash.
func (l *Lab) fault(_ context.Context, c *gin.Context) error {
	var fault api.Fault
	if err := httpserve.ReadJSON(c.Request, &fault); err != nil {
		return err
	}
	if err := checkFault(fault); err != nil {
		return err
	}
	const longest = 2*api.MaxFaultMillis*time.Millisecond + httpserve.WriteTimeout
	if err := http.NewResponseController(c.Writer).SetWriteDeadline(time.Now().Add(longest)); err != nil {
		return err
	}

	var runItsCourse func() bool
	strike := func() { runItsCourse = l.strike(fault) }
	if fault.HoldingMillis == 0 {
		strike()
	} else {
		waiting, cancel := context.WithTimeout(c.Request.Context(), time.Duration(fault.HoldingMillis)*time.Millisecond)
		defer cancel()
		l.config.Host.Ambush(waiting, strike)
	}
	report := api.FaultReport{
		Kind: fault.Kind, Replica: l.replica(), Boot: l.boot, Happened: runItsCourse != nil && runItsCourse(),
	}
	if fault.Kind == api.Crash && report.Happened {
		l.sayAndExit(c, report)
		return nil
	}
	httpserve.WriteJSON(c.Writer, http.StatusOK, report)
	return nil
}

// strike begins a fault. What it returns waits for the end, and reports whether the fault happened.
func (l *Lab) strike(fault api.Fault) (runItsCourse func() bool) {
	timeUp := time.After(time.Duration(fault.Millis) * time.Millisecond)
	var undo func()
	switch {
	case fault.Kind == api.Crash: // nothing more may be done while the reply goes out
		l.config.Host.Work.Shut()
		l.config.Host.Link.Freeze()
		return func() bool { return true }
	case fault.Kind == api.Expire:
		hadSession := l.config.Store.Client().Connected()
		if hadSession {
			l.config.Store.Client().EndSession()
		}
		return func() bool { return hadSession }
	case fault.Kind == api.DropReply:
		isCommit := func(request probe.Request) bool { return request.Op == probe.OpMulti && request.Mentions("/fund") }
		struck, callOff := l.config.Host.Link.Break(probe.Break{Match: isCommit, LoseReply: true})
		return func() bool {
			defer callOff()
			select {
			case <-struck:
				return true
			case <-timeUp:
				return false
			}
		}
	case fault.Kind == api.Freeze:
		undo = l.config.Host.Freeze()
	case fault.Kind == api.Hang:
		undo = l.config.Host.Work.Shut()
	case fault.Silent:
		undo = l.config.Host.Link.Silence()
	default:
		undo = l.config.Host.Link.Cut()
	}
	return func() bool {
		<-timeUp
		undo()
		return true
	}
}

// sayAndExit gives the reply its length, since there will be no end to a chunked one.
func (l *Lab) sayAndExit(c *gin.Context, report api.FaultReport) {
	body, _ := json.Marshal(report) // strings and a bool always encode
	c.Header("Content-Length", strconv.Itoa(len(body)))
	c.Header("Connection", "close")
	c.Data(http.StatusOK, "application/json", body)
	c.Writer.Flush()
	l.config.Exit()
}
