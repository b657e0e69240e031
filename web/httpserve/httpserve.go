// Package httpserve is what a replica and the gateway share of serving HTTP:
// listening, timeouts, the operator check, reading JSON, and problem replies.
package httpserve

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Timeouts that keep a slow or silent client from pinning a server. A handler that
// streams moves its own write deadline along.
const (
	headerTimeout  = 5 * time.Second
	readTimeout    = 15 * time.Second
	WriteTimeout   = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 16 << 10

	// drainTimeout outlasts the longest that a claim may wait.
	drainTimeout = 12 * time.Second
)

const ballastBytes = 24 << 20

// WithHost completes the address of a --listen flag: a bare port means loopback.
func WithHost(address string) string {
	if address = strings.TrimSpace(address); address != "" && strings.Trim(address, "0123456789") == "" {
		return "127.0.0.1:" + address
	}
	return address
}

// Listen opens the address of a --listen flag.
func Listen(address string) (net.Listener, error) {
	address = WithHost(address)
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use; stop the program that has it, or choose another port with "+
			"--listen", address)
	} else if err != nil {
		return nil, fmt.Errorf("cannot listen on %q; give --listen a free host:port of this machine, such as "+
			"127.0.0.1:8080: %w", address, err)
	}
	return listener, nil
}

// Serve answers requests until ctx ends, and then finishes those that it has.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	// A server's live heap is small, so it would collect many times a second. The collector counts
	// this ballast as live, which spaces it out; being never written, it takes no memory itself.
	if os.Getenv("GOGC") == "" {
		defer runtime.KeepAlive(make([]byte, ballastBytes))
	}
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: WriteTimeout,
		IdleTimeout: idleTimeout,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		return server.Close()
	}
	return nil
}

// IsOperator reports whether the request brings the token. No token lets nobody in.
func IsOperator(request *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	return token != "" && strings.EqualFold(scheme, "Bearer") &&
		subtle.ConstantTimeCompare([]byte(strings.TrimSpace(given)), []byte(token)) == 1
}
