package httpserve

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hongbao/web/api"
)

// A pipeListener has connections in memory, so that timeouts pass on synctest's clock.
type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}
func (l pipeListener) Close() error   { close(l.closed); return nil }
func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

type watchedConn struct {
	net.Conn
	onClose func()
}

func (c watchedConn) Close() error { c.onClose(); return c.Conn.Close() }

func echo(w http.ResponseWriter, request *http.Request) {
	var claim api.ClaimRequest
	if err := ReadJSON(request, &claim); err != nil {
		WriteProblem(w, api.NewProblem(api.CodeOf(err), "%v", err))
		return
	}
	WriteJSON(w, http.StatusOK, claim)
}

func TestSlowAndSilentClientsAreCutOff(t *testing.T) {
	const head = "POST / HTTP/1.1\r\nHost: r1\r\n"
	const whole = head + "Content-Length: 2\r\n\r\n{}"
	for name, c := range map[string]struct {
		sends, drips string
		deaf         bool
		within       time.Duration
	}{
		"says nothing":       {within: 6 * time.Second},
		"drips headers":      {sends: head, drips: "X: y\r\n", within: 6 * time.Second},
		"withholds the body": {sends: head + "Content-Length: 100\r\n\r\n", within: 16 * time.Second},
		"drips the body":     {sends: head + "Content-Length: 100000\r\n\r\n", drips: " ", within: 16 * time.Second},
		"drips chunks": {sends: head + "Transfer-Encoding: chunked\r\n\r\n", drips: "1\r\n \r\n",
			within: 16 * time.Second},
		"sends huge headers":   {sends: head + "X: " + strings.Repeat("y", 64<<10), within: time.Second},
		"announces a gigabyte": {sends: head + "Content-Length: 1000000000\r\n\r\n", within: time.Second},
		"never reads":          {sends: whole, deaf: true, within: 31 * time.Second},
		"idles":                {sends: whole, within: 121 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				listener := pipeListener{make(chan net.Conn), make(chan struct{})}
				go func() { _ = Serve(t.Context(), listener, http.HandlerFunc(echo)) }()
				client, server := net.Pipe()
				open, onClose := context.WithCancel(context.Background())
				listener.conns <- watchedConn{server, onClose}
				go func() {
					for _, err := io.WriteString(client, c.sends); err == nil &&
						c.drips != ""; _, err = io.WriteString(client, c.drips) {
						time.Sleep(700 * time.Millisecond)
					}
				}()
				if !c.deaf {
					go func() { _, _ = io.Copy(io.Discard, client) }()
				}
				if time.Sleep(c.within); open.Err() == nil {
					t.Errorf("the connection is still open after %v", c.within)
				}
				client.Close()
				time.Sleep(time.Minute) // for the goroutines above to end
			})
		})
	}
}

// endless counts the spaces that are read from it.
type endless int

func (e *endless) Read(p []byte) (int, error) {
	*e += endless(copy(p, strings.Repeat(" ", len(p))))
	return len(p), nil
}

func TestNoMoreOfABodyIsReadThanTheLimit(t *testing.T) {
	for announced, most := range map[int64]endless{-1: api.MaxBodyBytes + 1, api.MaxBodyBytes + 1: 0, 1 << 60: 0} {
		var read endless
		request := httptest.NewRequest(http.MethodPost, "/", &read)
		request.ContentLength = announced
		if _, err := ReadBody(request); api.CodeOf(err) != api.TooLarge || read > most {
			t.Errorf("with a length of %d it read %d bytes and gave %v", announced, read, err)
		}
	}
}

func TestNoTokenLetsNobodyIn(t *testing.T) {
	for _, given := range []string{"", "Bearer", "Bearer "} {
		if IsOperator(&http.Request{Header: http.Header{"Authorization": {given}}}, "") {
			t.Errorf("%q passes", given)
		}
	}
}

func FuzzReadJSON(f *testing.F) {
	for _, body := range []string{`{"amount": 8.8e1, "shares": 2}`,
		`{"amount": "¥1", "shares": 1, "ttl_seconds": null}`, `{"min": [{}]}`, `a=b`} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		var terms api.Terms
		err := ReadJSON(httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), &terms)
		if err == nil {
			_, err = terms.Parse()
		} else if api.CodeOf(err) == "" {
			t.Errorf("%q gave %v, which is no problem reply", body, err)
		}
		if err != nil && len(err.Error()) > 1000 {
			t.Errorf("%q gave a message of %d bytes", body, len(err.Error()))
		}
	})
}
