package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/result"
)

// readiness is how far an instance is with its start.
type readiness struct {
	ready  bool
	logged bool
	// began is when it started, and blockedAt when something last kept it from getting ready.
	began, blockedAt time.Time
	askedAt          time.Time
	// leftFile is the file of the readiness sign as an earlier instance left it, or nil.
	leftFile os.FileInfo
	// lacking is the sign that did not show when it was last asked.
	lacking error
}

// askEvery spares a starting program the cost of its own readiness page.
const askEvery = 25 * time.Millisecond

func (r *readiness) begin() {
	r.began = time.Now()
	r.blockedAt = r.began
}

func (r *readiness) seeLine(signs agents.Ready, line string) {
	r.logged = r.logged || strings.Contains(line, signs.Log)
}

// deadline allows a program that was blocked the back-off which it has built up meanwhile.
func (r *readiness) deadline(within time.Duration) time.Time {
	return r.blockedAt.Add(within + min(r.blockedAt.Sub(r.began), 2*longestBackoff))
}

// isStarting reports whether the instance is yet to get ready, with nothing in its way.
func (in *instance) isStarting(ctx context.Context) (bool, error) {
	r, now := &in.readiness, time.Now()
	if !r.ready && now.Sub(r.askedAt) >= askEvery {
		r.lacking = in.lackingSign(ctx)
		if r.askedAt, r.ready = time.Now(), r.lacking == nil; r.ready {
			in.plane.everReady[in.process.agent.Name] = true
		}
	}
	switch _, backoff := in.faulted(); {
	case r.ready:
		return false, nil
	case backoff > 0 || in.cutOff || in.status.Withheld || in.plane.lacksNode(in.process):
		r.blockedAt = now
		return false, nil
	case now.Before(r.deadline(in.launch.Ready.Within)):
		return true, nil
	}
	// If no instance has ever got ready, the description is the likelier fault.
	symptom := result.SymptomError
	if in.plane.everReady[in.process.agent.Name] {
		symptom = result.SymptomLivelock
	}
	return true, in.failure(symptom, fmt.Sprintf("did not get ready within %s: %v", in.launch.Ready.Within, r.lacking))
}

func (in *instance) lackingSign(ctx context.Context) error {
	signs := in.launch.Ready
	switch {
	case signs.Log+signs.File+signs.HTTP == "" && len(in.status.Watched) == 0:
		return errors.New("it has watched nothing, and its description gives no other sign under ready")
	case signs.Log != "" && !in.readiness.logged:
		return fmt.Errorf("it has not printed %q", signs.Log)
	}
	if signs.File != "" {
		switch file, left := in.readyFile(), in.readiness.leftFile; {
		case file == nil:
			return fmt.Errorf("there is no %s", signs.File)
		case left != nil && file.ModTime().Equal(left.ModTime()) && os.SameFile(file, left):
			return fmt.Errorf("it has not written %s since it started", signs.File)
		}
	}
	if signs.HTTP == "" {
		return nil
	}
	return in.askPage(ctx, signs)
}

// readyFile returns nil if the description names no such file, or the node lacks it.
func (in *instance) readyFile() os.FileInfo {
	if in.launch.Ready.File == "" {
		return nil
	}
	file, _ := os.Stat(in.files.Path(in.launch.Ready.File))
	return file
}

// askPage dials inside the instance's own network namespace.
func (in *instance) askPage(ctx context.Context, signs agents.Ready) error {
	const mostBytes = 16 << 20
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DialContext: in.files.Dial, DisableKeepAlives: true, DisableCompression: true}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, signs.HTTP, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(io.LimitReader(response.Body, mostBytes))
	switch {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s answers %s", signs.HTTP, response.Status)
	case !regexp.MustCompile(signs.Matches).Match(page):
		return fmt.Errorf("the answer of %s does not match %s", signs.HTTP, signs.Matches)
	}
	return nil
}
