package httpserve

import (
	"net/http"
	"strconv"
	"sync"

	"github.com/segmentio/encoding/json"

	"hongbao/web/api"
)

var (
	jsonType    = []string{"application/json"}
	problemType = []string{api.ProblemType}
	buffers     = sync.Pool{New: func() any { return new([]byte) }}
)

// WriteJSON answers with a value as JSON.
func WriteJSON(w http.ResponseWriter, status int, value any) { write(w, status, jsonType, value) }

// WriteProblem answers with an error.
func WriteProblem(w http.ResponseWriter, problem *api.Problem) {
	switch problem.Status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	write(w, problem.Status, problemType, problem)
}

// Unauthorized is the answer to an operator call without the token.
func Unauthorized() *api.Problem {
	return api.NewProblem(api.Unauthorized, `this call needs the operator token: send "Authorization: Bearer <token>"; "hongbao token" prints it`)
}

func write(w http.ResponseWriter, status int, contentType []string, value any) {
	// net/http measures a short body itself, and would send a longer one in chunks.
	const measuredBytes = 2 << 10
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	body, err := json.Append((*buffer)[:0], value, json.EscapeHTML|json.SortMapKeys)
	if err != nil {
		WriteProblem(w, api.NewProblem(api.Internal, "encoding the reply: %v", err))
		return
	}
	*buffer = append(body, '\n')
	w.Header()["Content-Type"] = contentType
	if len(*buffer) >= measuredBytes {
		w.Header().Set("Content-Length", strconv.Itoa(len(*buffer)))
	}
	w.WriteHeader(status)
	_, _ = w.Write(*buffer) // it fails only if the caller has left
}
