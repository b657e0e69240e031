package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"hongbao/envelope"
)

//go:embed drive.lua
var driveScript []byte

// A sample is one run of one contender.
type sample struct {
	claims   int64 // answered with 200
	inDoubt  int64 // claims that were in flight at the end
	took     time.Duration
	p50, p99 time.Duration
}

func (s sample) rate() float64 { return float64(s.claims) / s.took.Seconds() }

// writeBodies gives each replica a file of requests for users that nobody else asks
// about, made beforehand so that wrk spends nothing on them.
func writeBodies(dir string, l load, duration time.Duration) error {
	// More than any contender that stores its claims can reach.
	const singlesPerSecond, batchedPerSecond = 300_000, 3_000_000
	users, opening, closing := int(singlesPerSecond*duration.Seconds()), `{"user":`, "}\n"
	if l.batch > 1 {
		users, opening, closing = int(batchedPerSecond*duration.Seconds()), `{"users":[`, "]}\n"
	}
	files, writers, filled := make([]*os.File, l.replicas), make([]*bufio.Writer, l.replicas), make([]int, l.replicas)
	for i := range files {
		file, err := os.Create(filepath.Join(dir, strconv.Itoa(i)))
		if err != nil {
			return err
		}
		files[i], writers[i] = file, bufio.NewWriter(file)
	}
	lines := make([][]byte, l.replicas)
	for n := range users {
		user, to := "u"+strconv.Itoa(n), n%l.replicas
		if l.routed {
			to = envelope.SlotOf(user) % l.replicas
		}
		lines[to] = append(append(append(lines[to], `,"`...), user...), '"')
		if filled[to]++; filled[to] == l.batch {
			fmt.Fprintf(writers[to], "%s%s%s", opening, lines[to][1:], closing)
			lines[to], filled[to] = lines[to][:0], 0
		}
	}
	var err error
	for i, file := range files {
		err = errors.Join(err, writers[i].Flush(), file.Sync(), file.Close())
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "drive.lua"), driveScript, 0o600))
}

// runWrk sends the bodies in dir to one envelope, with one thread per replica.
func runWrk(ctx context.Context, dir string, l load, urls []string, id string, duration time.Duration) (sample, error) {
	target := urls[0] + "/api/envelopes/" + id + "/claims"
	if l.batch > 1 {
		target += "/batch"
	}
	connections := (l.connections + len(urls) - 1) / len(urls) * len(urls) // wrk would round down
	args := []string{
		"-t", strconv.Itoa(len(urls)), "-c", strconv.Itoa(connections), "-d", fmt.Sprintf("%.0fs", duration.Seconds()),
		"--timeout", "30s", "-s", filepath.Join(dir, "drive.lua"), target, "--", token, dir,
	}
	for _, address := range urls {
		parsed, err := url.Parse(address)
		if err != nil {
			return sample{}, err
		}
		args = append(args, parsed.Port())
	}
	output, err := exec.CommandContext(ctx, "wrk", args...).CombinedOutput()
	if err != nil {
		return sample{}, fmt.Errorf("running wrk (apt-get install wrk): %w\n%s", err, output)
	}
	var requests, failures int64
	var took, p50, p99 time.Duration
	_, result, _ := strings.Cut(string(output), "\nresult ")
	if _, err := fmt.Sscan(result, &requests, &failures, &took, &p50, &p99); err != nil || failures > 0 {
		return sample{}, fmt.Errorf("wrk did not get a 200 for every request:\n%s", output)
	}
	return sample{
		claims: requests * int64(l.batch), inDoubt: int64(connections * l.batch),
		took: took * time.Microsecond, p50: p50 * time.Microsecond, p99: p99 * time.Microsecond,
	}, nil
}
