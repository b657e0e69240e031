package api

import (
	"bytes"
	"cmp"
	"context"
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
}

// A Router is a set of clients among which users are divided by slot.
type Router []*Client

// For returns the client that a user's claims are best sent to. Any other gives the same answer.
func (r Router) For(user string) *Client { return r[envelope.SlotOf(user)%len(r)] }

// Create makes an envelope. With an idempotency key, which may be "", it is safe to repeat.
func (c *Client) Create(ctx context.Context, terms Terms, idempotencyKey string) (created Envelope, err error) {
	header := http.Header{}
	if idempotencyKey != "" {
		header.Set("Idempotency-Key", idempotencyKey)
	}
	err = c.call(ctx, http.MethodPost, "/api/envelopes", header, terms, &created)
	return created, err
}

// Envelope reads one envelope.
func (c *Client) Envelope(ctx context.Context, id string) (found Envelope, err error) {
	err = c.Call(ctx, http.MethodGet, envelopePath(id), nil, &found)
	return found, err
}

// Envelopes reads one page of envelopes. A limit of 0 means the default.
func (c *Client) Envelopes(ctx context.Context, cursor string, limit int) (list EnvelopeList, err error) {
	err = c.Call(ctx, http.MethodGet, "/api/envelopes"+pageQuery(cursor, limit), nil, &list)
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
	err = c.Call(ctx, http.MethodGet, envelopePath(id)+"/claims"+pageQuery(cursor, limit), nil, &list)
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
	return c.call(ctx, method, path, http.Header{}, body, reply)
}

func (c *Client) call(ctx context.Context, method, path string, header http.Header, body, reply any) (err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header = header
	if c.Token != "" {
		header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Errorf("reading the reply of %s: %w", request.URL, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		var problem Problem
		if json.Unmarshal(data, &problem) != nil || problem.Code == "" {
			return fmt.Errorf("%s answered %s; is it a hongbao replica or gateway?", request.URL, response.Status)
		}
		return &problem
	}
	if reply == nil {
		return nil
	}
	if err := json.Unmarshal(data, reply); err != nil {
		return fmt.Errorf("%s did not answer as a hongbao replica or gateway does: %w", request.URL, err)
	}
	return nil
}

func envelopePath(id string) string { return "/api/envelopes/" + url.PathEscape(id) }

func pageQuery(cursor string, limit int) string {
	query := url.Values{}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	if limit != 0 {
		query.Set("limit", strconv.Itoa(limit))
	}
	return "?" + query.Encode()
}
