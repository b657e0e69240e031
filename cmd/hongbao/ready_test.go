package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestReadyExitsAsAHealthCheckMust(t *testing.T) {
	t.Parallel()
	for answer, want := range map[int]int{http.StatusOK: 0, http.StatusServiceUnavailable: 1} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(answer)
			_, _ = io.WriteString(w, "{}")
		}))
		if status := report((&readyCommand{URL: server.URL}).Run(t.Context())); status != want {
			t.Errorf("an answer of %d gave the exit status %d, want %d", answer, status, want)
		}
		server.Close()
	}
}
