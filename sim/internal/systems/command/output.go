package command

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// shownBytes is how much of a stream a failure shows.
const shownBytes = 2000

// stream looks for texts in an output of any length, and keeps only its two ends.
type stream struct {
	found map[string]bool
	size  int
	head  []byte
	// tail is as long as the longest text, so a text that spans two writes is found.
	tail    []byte
	longest int
}

func newStream(texts []string) *stream {
	s := &stream{found: map[string]bool{}}
	for _, text := range texts {
		s.found[text], s.longest = false, max(s.longest, len(text))
	}
	return s
}

func (s *stream) Write(p []byte) (int, error) {
	s.size += len(p)
	s.head = append(s.head, p[:min(len(p), shownBytes-len(s.head))]...)
	s.tail = append(s.tail, p...)
	for text, found := range s.found {
		s.found[text] = found || bytes.Contains(s.tail, []byte(text))
	}
	s.tail = slices.Delete(s.tail, 0, max(len(s.tail)-s.longest, 0))
	return len(p), nil
}

// show returns the start of the stream, for a failure.
func (s *stream) show(name string) string {
	text := strings.TrimRight(strings.ToValidUTF8(string(s.head), "?"), "\n")
	switch {
	case s.size == 0:
		return ""
	case s.size > shownBytes:
		text += fmt.Sprintf("... (%d bytes)", s.size)
	}
	return "\n" + name + ": " + strings.ReplaceAll(text, "\n", "\n        ")
}

// matchStream holds all that is written to w to a pattern. finish ends the stream.
func matchStream(pattern *regexp.Regexp) (w io.Writer, finish func() (matched bool)) {
	reader, writer := io.Pipe()
	verdict := make(chan bool)
	go func() {
		matched := pattern.MatchReader(bufio.NewReader(reader))
		// The rest must be read, or the program would wait. Neither end of a pipe fails.
		_, _ = io.Copy(io.Discard, reader)
		verdict <- matched
	}()
	return writer, func() bool {
		_ = writer.Close()
		return <-verdict
	}
}
