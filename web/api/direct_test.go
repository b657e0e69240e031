package api_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"hongbao/web/api"
)

func direct(t *testing.T, path, token string, timeout time.Duration, serve http.HandlerFunc) *api.Client {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	client, err := api.NewDirectClient(strings.TrimPrefix(server.URL, "http://")+path, token, timeout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestADirectClientKeepsItsConnectionUntilTheServerEndsIt(t *testing.T) {
	client := direct(t, "", "", time.Minute, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/last" {
			w.Header().Set("Connection", "close")
		}
		fmt.Fprintf(w, "%q%s", r.RemoteAddr, strings.Repeat(" ", 100_000)) // long enough to be chunked
	})
	var from [3]string
	for i, path := range []string{"/first", "/last", "/again"} {
		if err := client.Call(t.Context(), http.MethodGet, path, nil, &from[i]); err != nil {
			t.Fatal(err)
		}
	}
	if from[0] != from[1] || from[1] == from[2] {
		t.Errorf("the calls came from %v", from)
	}
}

func TestADirectClientKeepsTextOutOfTheProtocol(t *testing.T) {
	client := direct(t, "/hongbao/#token=x", "t\r\nX-Extra: 1", time.Minute, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.RequestURI != "/hongbao/api/envelopes/a%20b%2F%0A/claims" || r.Header.Get("X-Extra") != "" || string(body) != `{"user":"李"}` {
			t.Errorf("got %s %v %s", r.RequestURI, r.Header, body)
		}
		fmt.Fprint(w, `{"outcome":"won","user":"\u674e"}`)
	})
	if result, err := client.Claim(t.Context(), "a b/\n", api.ClaimRequest{User: "李"}); err != nil || result.User != "李" || strings.Contains(client.URL, "token") {
		t.Errorf("got %+v, %v from %s", result, err, client.URL)
	}
}

func TestADirectClientGivesUpOnSilence(t *testing.T) {
	client := direct(t, "", "", 50*time.Millisecond, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	if _, err := client.Ready(t.Context()); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
