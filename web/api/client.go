package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"

	"hongbao/envelope"
)

// A Client calls one replica or gateway. It never retries: an error reply is a
// [*Problem], and after any other error a write may or may not have happened.
type Client struct {
	URL   string       // such as "http://127.0.0.1:8081"
	Token string       // the operator token, if any
	HTTP  *http.Client // nil means http.DefaultClient
	// Passphrase lets a guest read who got what from an envelope that has one.
	Passphrase string

	direct *direct // if set, it takes the place of HTTP
}

// ErrForeign is wrapped by the error for a reply that no replica or gateway would give.
var ErrForeign = errors.New("is it a hongbao replica or gateway?") //nolint:staticcheck // it ends a sentence

// maxReplyBytes is several times the largest page of claims.
const maxReplyBytes = 64 << 20

// A Router is a set of clients among which users are divided by slot.
type Router []*Client

// For returns the client that a user's claims are best sent to. Any other gives the same answer.
func (r Router) For(user string) *Client { return r[envelope.SlotOf(user)%len(r)] }

// Create makes an envelope. With an idempotency key, which may be "", it is safe to repeat.
func (c *Client) Create(ctx context.Context, terms Terms, idempotencyKey string) (created Envelope, err error) {
	err = c.call(ctx, request{method: http.MethodPost, path: "/api/envelopes", idempotencyKey: idempotencyKey}, terms, &created)
	return created, err
}

// Envelope reads one envelope.
func (c *Client) Envelope(ctx context.Context, id string) (found Envelope, err error) {
	err = c.Call(ctx, http.MethodGet, envelopePath(id)+c.unlocked(url.Values{}), nil, &found)
	return found, err
}

// Envelopes reads one page of envelopes. A limit of 0 means the default.
func (c *Client) Envelopes(ctx context.Context, cursor string, limit int) (list EnvelopeList, err error) {
	err = c.Call(ctx, http.MethodGet, "/api/envelopes?"+pageQuery(cursor, limit).Encode(), nil, &list)
	return list, err
}

// Delete removes an envelope and its ledger.
func (c *Client) Delete(ctx context.Context, id string) error {
	return c.Call(ctx, http.MethodDelete, envelopePath(id), nil, nil)
}

// Claim asks for one user's share.
func (c *Client) Claim(ctx context.Context, id string, request ClaimRequest) (result Result, err error) {
	err = c.Call(ctx, http.MethodPost, envelopePath(id)+"/claims", request, &result)
	return result, err
}

// ClaimBatch asks for many users' shares.
func (c *Client) ClaimBatch(ctx context.Context, id string, request BatchRequest) ([]Result, error) {
	reply := BatchReply{Results: make([]Result, 0, len(request.Users))}
	err := c.Call(ctx, http.MethodPost, envelopePath(id)+"/claims/batch", request, &reply)
	return reply.Results, err
}

// Claims reads one page of the ledger. A limit of 0 means the default.
func (c *Client) Claims(ctx context.Context, id, cursor string, limit int) (list ClaimList, err error) {
	list.Claims = make([]Claim, 0, min(max(limit, 0), MaxListRows))
	err = c.Call(ctx, http.MethodGet, envelopePath(id)+"/claims"+c.unlocked(pageQuery(cursor, limit)), nil, &list)
	return list, err
}

// ClaimsOf reads one user's claims: one or none, unless a teaching lock has failed.
func (c *Client) ClaimsOf(ctx context.Context, id, user string) ([]Claim, error) {
	var list ClaimList
	err := c.Call(ctx, http.MethodGet, envelopePath(id)+"/claims?user="+url.QueryEscape(user), nil, &list)
	return list.Claims, err
}

// Queue reads an envelope's lock queue, the holder first.
func (c *Client) Queue(ctx context.Context, id string) ([]Contender, error) {
	var lock LockQueue
	err := c.Call(ctx, http.MethodGet, envelopePath(id)+"/lock", nil, &lock)
	return lock.Queue, err
}

// Replicas lists the registered replicas.
func (c *Client) Replicas(ctx context.Context) ([]Replica, error) {
	var list ReplicaList
	err := c.Call(ctx, http.MethodGet, "/api/replicas", nil, &list)
	return list.Replicas, err
}

// Ready returns an error unless the server can pay.
func (c *Client) Ready(ctx context.Context) (health Health, err error) {
	err = c.Call(ctx, http.MethodGet, "/readyz", nil, &health)
	return health, err
}

// Call sends body as JSON and reads the answer into reply. Either may be nil.
func (c *Client) Call(ctx context.Context, method, path string, body, reply any) error {
	return c.call(ctx, request{method: method, path: path}, body, reply)
}

type request struct {
	method, path          string
	token, idempotencyKey string
	body                  []byte
}

func (r *request) headers(yield func(name, value string) bool) {
	_ = (r.token == "" || yield("Authorization", "Bearer "+r.token)) &&
		(r.idempotencyKey == "" || yield("Idempotency-Key", r.idempotencyKey)) &&
		(r.body == nil || yield("Content-Type", "application/json"))
}

func (c *Client) call(ctx context.Context, r request, body, reply any) (err error) {
	r.token = c.Token
	if body != nil {
		if r.body, err = json.Marshal(body); err != nil {
			return err
		}
	}
	status, data, err := c.exchange(ctx, &r)
	switch {
	case err != nil:
		return err
	case status >= http.StatusMultipleChoices:
		return c.failure(status, data)
	case reply == nil:
		return nil
	}
	// Nothing else holds data, so the reply's strings can be cut from it with no copy.
	if _, err := json.Parse(data, reply, json.DontCopyString); err != nil {
		return fmt.Errorf("%s answered %.40q; %w", c.URL, data, ErrForeign)
	}
	return nil
}

func (c *Client) exchange(ctx context.Context, r *request) (status int, data []byte, err error) {
	if c.direct != nil {
		return c.direct.exchange(ctx, r)
	}
	request, err := http.NewRequestWithContext(ctx, r.method, strings.TrimSuffix(c.URL, "/")+r.path, bytes.NewReader(r.body))
	if err != nil {
		return 0, nil, err
	}
	for name, value := range r.headers {
		request.Header.Set(name, value)
	}
	ForbidResending(request.Header)
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request) //nolint:bodyclose // readBody closes it
	if err != nil {
		return 0, nil, err
	}
	if data, err = readBody(response); err != nil {
		return 0, nil, fmt.Errorf("reading the reply of %s: %w", request.URL, err)
	}
	return response.StatusCode, data, nil
}

// ForbidResending keeps net/http from sending a write again by itself when its connection breaks, as it
// does if it finds an idempotency key. The caller would hear only how the second try ended: perhaps
// "never sent", though the first was paid. In lower case the key means the same, and is not found.
func ForbidResending(header http.Header) {
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, found := header[name]; found {
			header[strings.ToLower(name)] = values
			delete(header, name)
		}
	}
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

func (c *Client) failure(status int, data []byte) error {
	var problem Problem
	switch {
	case json.Unmarshal(data, &problem) == nil && problem.Code != "":
		return &problem
	case status >= http.StatusInternalServerError: // as from a proxy whose server is down for now
		return fmt.Errorf("%s answered %d %s", c.URL, status, http.StatusText(status))
	}
	return fmt.Errorf("%s answered %d %s; %w", c.URL, status, http.StatusText(status), ErrForeign)
}

func envelopePath(id string) string { return "/api/envelopes/" + url.PathEscape(id) }

// unlocked returns the end of a path: the query, with the passphrase if that is needed.
func (c *Client) unlocked(query url.Values) string {
	if c.Passphrase != "" && c.Token == "" {
		query.Set("passphrase", c.Passphrase)
	}
	if len(query) == 0 {
		return ""
	}
	return "?" + query.Encode()
}

func pageQuery(cursor string, limit int) url.Values {
	query := url.Values{}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	if limit != 0 {
		query.Set("limit", strconv.Itoa(limit))
	}
	return query
}
