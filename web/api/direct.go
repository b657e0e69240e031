package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxIdle is shorter than servers and proxies keep a silent connection.
const maxIdle = 20 * time.Second

// NewDirectClient returns a client for heavy load. Each call runs wholly in its
// caller's goroutine, on a kept connection, where net/http's transport hands it
// between three. It uses no proxy, follows no redirect, and gives up on a call
// after the timeout. The scheme of the address defaults to http. Close it after use.
func NewDirectClient(address, token string, timeout time.Duration) (*Client, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" || base.User != nil || base.RawQuery != "" {
		return nil, fmt.Errorf("%q is not the address of a server; write it like http://127.0.0.1:8080", address)
	}
	base.Fragment = "" // a presenter's link has the token there, which must reach no message
	d := &direct{
		hostPort: net.JoinHostPort(base.Hostname(), cmp.Or(base.Port(), map[string]string{"http": "80", "https": "443"}[base.Scheme])),
		host:     base.Host,
		prefix:   strings.TrimRight(base.EscapedPath(), "/"),
		timeout:  timeout,
	}
	dialer := &net.Dialer{Timeout: timeout}
	d.dial = dialer.DialContext
	if base.Scheme == "https" {
		d.dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	return &Client{URL: strings.TrimRight(base.String(), "/"), Token: token, direct: d}, nil
}

// Close closes the idle connections of a client from [NewDirectClient]. The client stays usable.
func (c *Client) Close() {
	if c.direct != nil {
		c.direct.closeIdle()
	}
}

// direct speaks HTTP/1.1 over a pool of connections to one server.
type direct struct {
	hostPort, host, prefix string
	timeout                time.Duration
	dial                   func(ctx context.Context, network, address string) (net.Conn, error)

	mu   sync.Mutex
	idle []*line
}

// A line is a connection with its buffers.
type line struct {
	net.Conn
	in       *bufio.Reader
	out      bytes.Buffer
	lastUsed time.Time
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

func (d *direct) exchange(ctx context.Context, r *request) (status int, data []byte, err error) {
	if err := ctx.Err(); err != nil {
		return 0, nil, err
	}
	l, err := d.take(ctx)
	if err != nil {
		return 0, nil, err
	}
	_ = l.SetDeadline(l.lastUsed.Add(d.timeout)) // fails only on a closed connection, as the write will
	disarm := context.AfterFunc(ctx, func() { _ = l.Close() })
	d.format(&l.out, r)
	var response *http.Response
	if _, err = l.Write(l.out.Bytes()); err == nil {
		response, err = http.ReadResponse(l.in, nil) //nolint:bodyclose // readBody closes it
	}
	if err == nil {
		data, err = readBody(response)
	}
	if disarm() && err == nil && !response.Close {
		d.mu.Lock()
		d.idle = append(d.idle, l)
		d.mu.Unlock()
	} else {
		_ = l.Close()
	}
	if err != nil {
		d.closeIdle() // if the server has gone, they have too
		return 0, nil, fmt.Errorf("no reply from %s: %w", d.host, cmp.Or(ctx.Err(), err))
	}
	return response.StatusCode, data, nil
}

func (d *direct) format(out *bytes.Buffer, r *request) {
	out.Reset()
	write := func(parts ...string) {
		for _, part := range parts {
			out.WriteString(part)
		}
	}
	write(r.method, " ", d.prefix, r.path, " HTTP/1.1\r\nHost: ", d.host, "\r\nContent-Length: ", strconv.Itoa(len(r.body)), "\r\n")
	for name, value := range r.headers {
		write(name, ": ", lineBreaks.Replace(value), "\r\n")
	}
	write("\r\n")
	out.Write(r.body)
}

func (d *direct) take(ctx context.Context) (*line, error) {
	now := time.Now()
	d.mu.Lock()
	for len(d.idle) > 0 {
		l := d.idle[len(d.idle)-1]
		d.idle = d.idle[:len(d.idle)-1]
		if now.Sub(l.lastUsed) < maxIdle {
			d.mu.Unlock()
			l.lastUsed = now
			return l, nil
		}
		_ = l.Close()
	}
	d.mu.Unlock()
	conn, err := d.dial(ctx, "tcp", d.hostPort)
	if err != nil {
		return nil, err
	}
	return &line{Conn: conn, in: bufio.NewReader(conn), lastUsed: time.Now()}, nil
}

func (d *direct) closeIdle() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.idle {
		_ = l.Close()
	}
	d.idle = nil
}
