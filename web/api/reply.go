package api

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/segmentio/encoding/json"
)

// ErrForeign is wrapped by the error for a reply that no replica or gateway would give.
var ErrForeign = errors.New("is it a hongbao replica or gateway?") //nolint:staticcheck // it ends a sentence

// maxReplyBytes is several times the largest page of claims.
const maxReplyBytes = 64 << 20

// ReadReply reads a server's answer into reply, which may be nil, and closes it. An error reply is a [*Problem].
func ReadReply(server string, response *http.Response, reply any) error {
	data, err := readBody(response)
	switch {
	case err != nil:
		return fmt.Errorf("reading the reply of %s: %w", server, err)
	case response.StatusCode >= http.StatusMultipleChoices:
		return failure(server, response.StatusCode, data)
	case reply == nil:
		return nil
	}
	// Nothing else holds data, so the reply's strings can be cut from it with no copy.
	if _, err := json.Parse(data, reply, json.DontCopyString); err != nil {
		return fmt.Errorf("%s answered %.40q; %w", server, data, ErrForeign)
	}
	return nil
}

func readBody(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	if size := response.ContentLength; size >= 0 && size <= maxReplyBytes {
		data := make([]byte, size)
		_, err := io.ReadFull(response.Body, data)
		return data, err
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
}

func failure(server string, status int, data []byte) error {
	var problem Problem
	switch {
	case json.Unmarshal(data, &problem) == nil && problem.Code != "":
		return &problem
	case status >= http.StatusInternalServerError: // as from a proxy whose server is down for now
		return fmt.Errorf("%s answered %d %s", server, status, http.StatusText(status))
	}
	return fmt.Errorf("%s answered %d %s; %w", server, status, http.StatusText(status), ErrForeign)
}
