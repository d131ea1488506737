// Command mutants measures the explorer on faults that nobody chose. It drops a statement, negates
// a guard or swaps two writes in the built-in control planes, searches each mutant for a short
// time, and prints a Markdown table. Run it as root, from the top of the repository:
//
//	go run ./scripts/mutants -seed 1 -count 100 -for 30s [-- FLAGS OF EXPLORE]
//
// A mutant that the search misses may be equivalent to the original, so read each. If a scenario
// of its system fails on it, it is not. For one that is found, the table also judges the cause
// that netchurn run names.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// grace is how long a search may take beyond its time, to shrink, before it counts as hung.
const grace = time.Minute

// memoryLimit is a flag of prlimit. A mutant may allocate without end, and must not take the machine with it.
const memoryLimit = "--data=3000000000"

type options struct {
	seed  uint64
	count int
	limit time.Duration
	// only has the numbers of the mutants to try, or none for all.
	only    []int
	explore []string
	// found is the folder of the scenarios that searches have found.
	found string
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "draw the mutants, and search, with this seed")
	flag.IntVar(&o.count, "count", 100, "draw this many mutants")
	flag.DurationVar(&o.limit, "for", 30*time.Second, "search each for this long")
	flag.StringVar(&o.found, "found", "", "keep the scenario of each mutant that is found in this `folder`, and do not search again for one that is there")
	flag.Func("only", "try only the mutants of these numbers, such as 3,14", func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			number, err := strconv.Atoi(text)
			if err != nil {
				return err
			}
			o.only = append(o.only, number)
		}
		return nil
	})
	flag.Parse()
	o.explore = flag.Args()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	files, all, err := readControlPlanes()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	mutants := draw(all, o.seed, o.count)
	binary, err := build(mutate(files, mutants), scratch)
	if err != nil {
		return err
	}
	o.found = cmp.Or(o.found, filepath.Join(scratch, "found"))
	fmt.Println("| Mutant | Place | Fault | Code | Result | Cause |\n|---|---|---|---|---|---|")
	tried, found, causes := 0, 0, map[verdict]int{}
	for i, s := range mutants {
		m := mutant{s, i + 1, binary}
		if o.only != nil && !slices.Contains(o.only, m.number) {
			continue
		}
		var cause verdict
		result, wasFound, err := m.try(o)
		if err == nil && wasFound {
			cause, err = m.judgeCause(m.folder(o), scratch)
			causes[cause]++
		}
		if err != nil {
			return fmt.Errorf("mutant %d, at %s:%d: %w", m.number, s.file, s.line, err)
		}
		if tried++; wasFound {
			found++
		}
		code, _, _ := strings.Cut(string(files[s.file][s.start:s.end]), "\n")
		place := strings.TrimPrefix(s.file, controlPlanes+"/")
		fmt.Printf("| %d | %s:%d | %s | `%s` | %s | %s |\n", m.number, place, s.line, s.fault, strings.ReplaceAll(code, "|", `\|`), result, cause)
	}
	fmt.Printf("\nFound %d of %d, drawn from %d sites.\n", found, tried, len(all))
	fmt.Printf("Their causes: %d right, %d downstream, %d innocent, %d not found.\n", causes[right], causes[downstream], causes[innocent], causes[noCause])
	return nil
}

type mutant struct {
	site
	number int
	binary string
}

// ending is how a command of netchurn ended.
type ending struct {
	failed, reached bool
	// hung means that it ran out of time or memory.
	hung   bool
	stdout []byte
}

func (m mutant) command(limit time.Duration, args ...string) (e ending, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "prlimit", append([]string{memoryLimit, m.binary}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprint(mutantVariable, "=", m.number)), &stderr
	e.stdout, err = cmd.Output()
	e.hung, e.reached = ctx.Err() != nil || strings.Contains(stderr.String(), "out of memory"), strings.Contains(stderr.String(), reachedMark)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		e.failed = true
	} else if err != nil && !e.hung {
		return e, fmt.Errorf("netchurn %s: %w\n%s", args[0], err, &stderr)
	}
	return e, nil
}

// folder is where the search for the mutant leaves what it finds.
func (m mutant) folder(o options) string { return filepath.Join(o.found, fmt.Sprint(m.number)) }

func (m mutant) try(o options) (result string, found bool, err error) {
	if _, err := os.Stat(m.folder(o)); err == nil {
		return "found before", true, nil
	}
	defer func() {
		if !found {
			err = errors.Join(err, os.RemoveAll(m.folder(o)))
		}
	}()
	args := []string{"explore", "--json", "--max-failures=1", "--for", o.limit.String(), "--seed", fmt.Sprint(o.seed), "--out", m.folder(o)}
	search, err := m.command(o.limit+grace, append(args, o.explore...)...)
	var first struct {
		Failure struct {
			Symptom   string
			Message   string
			Run       int
			Seconds   float64
			Confirmed bool
		}
	}
	switch {
	case err != nil:
		return "", false, err
	case search.hung:
		return "missed: the search hung", false, nil
	case !search.reached && search.failed:
		return "", false, fmt.Errorf("the search failed without it:\n%s", search.stdout)
	case search.failed:
		err := json.NewDecoder(bytes.NewReader(search.stdout)).Decode(&first)
		if !first.Failure.Confirmed || first.Failure.Symptom == "error" {
			return fmt.Sprintf("missed: run %d ended on an error, or on a failure that did not repeat: `%s` %q", first.Failure.Run, first.Failure.Symptom, first.Failure.Message), false, err
		}
		if original, err := (mutant{binary: m.binary}).command(grace, "run", "--no-cause", m.folder(o)); err != nil || original.failed {
			return "missed: the scenario that was found fails without it too", false, err
		}
		return fmt.Sprintf("`%s` in run %d, %.1f s", first.Failure.Symptom, first.Failure.Run, first.Failure.Seconds), true, err
	}
	if result = "missed"; !search.reached {
		result = "missed, never reached"
	}
	scenarios, err := m.command(grace, "run", "--no-cause", filepath.Join("scenarios", filepath.Base(filepath.Dir(m.file))))
	if scenarios.failed || scenarios.hung {
		result += "; a scenario fails"
	}
	return result, false, err
}
