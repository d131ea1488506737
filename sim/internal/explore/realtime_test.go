package explore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/internal/scenario"
)

func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestRealCausesAreToldApartAndCountedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		stories []string
		hits    map[string]int
	}{
		"none":                      {[]string{"p q"}, map[string]int{}},
		"a rare one among common":   {[]string{"p x", "x q", "p", "p x y q", "x"}, map[string]int{"x": 4, "y": 1}},
		"two in the only run":       {[]string{"p x q y"}, map[string]int{"x": 1, "y": 1}},
		"two that are found by now": {[]string{"x", "y", "x p y"}, map[string]int{"x": 2, "y": 2}},
		"one by way of two runs":    {[]string{"x y", "x z"}, map[string]int{"x": 2, "y": 1, "z": 1}},
	} {
		for _, workers := range []int{1, 8} {
			inBubble(t, fmt.Sprint(name, "/", workers), func(t *testing.T) {
				report := flawed("x", "y", "z").search(t, Options{Workers: workers}, c.stories...)
				assert.Equal(t, c.hits, hits(report.Findings))
				assert.Equal(t, len(c.stories), report.Runs)
				assert.Empty(t, report.Gaps())
				for _, f := range report.Findings {
					assert.Equal(t, 1, f.Steps, f.YAML)
					assert.Contains(t, f.YAML, "\nfails: no-leaks\n")
					assert.Contains(t, f.Text(), "It repeats on 3 of 3 fresh clusters, and had not healed after 30s.")
				}
			})
		}
	}
}

func TestARealFindingPointsAtItsOwnFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := flawed("x").search(t, Options{}, "p q x").Findings[0]
		assert.Contains(t, f.Text(), "netchurn run "+f.File+" ")
		assert.Contains(t, strings.Split(f.YAML, "\n")[f.Replay.Failure.Line-1], "pod/x")
	})
}

func TestKnownRealCausesAreSearchedPast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := flawed("x", "y", "z")
		late := inTurn(false, true, true, true, true, true, true, true, true, true)
		a.flaws["y"] = func(bool) bool { return late() }
		known := slices.Concat(stories(t, "fails: no-leaks", "x", "y", "mended"), stories(t, "", "z"))
		report := a.search(t, Options{Known: known}, "x y", "x", "p x z")
		assert.Equal(t, map[string]int{"x": 3, "y": 1}, hits(report.Recognised))
		assert.Equal(t, map[string]int{"z": 1}, hits(report.Findings), "a scenario without fails explains nothing")
		require.Len(t, report.Warnings, 1)
		assert.Equal(t, []string{"story3.yaml", "not-known"}, []string{report.Warnings[0].File, report.Warnings[0].Name})
	})
}

func TestTheStoriesOfOneKnownFileAreOneCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		known := stories(t, "fails: no-leaks", "x", "y")
		known[1].File = known[0].File
		report := flawed("x", "y").search(t, Options{Known: known}, "x", "y", "x y")
		assert.Equal(t, map[string]int{"x": 3}, hits(report.Recognised))
		assert.Empty(t, report.Findings)
	})
}

func TestRealFailuresThatDoNotAlwaysCome(t *testing.T) {
	const story = "p q r x s u v"
	find := func(t *testing.T, inSearch, onFresh func() bool) *Finding {
		a := flawed()
		a.flaws["x"] = func(fresh bool) bool { return fresh && onFresh() || !fresh && inSearch() }
		findings := a.search(t, Options{}, story).Findings
		require.Len(t, findings, 1)
		return findings[0]
	}
	// firstOnly gives the verdicts, and then always false.
	firstOnly := func(verdicts ...bool) func() bool { return inTurn(append(verdicts, make([]bool, 1000)...)...) }

	inBubble(t, "retries shrink it", func(t *testing.T) {
		// The first round of shrinking never sees it again.
		unlucky := slices.Concat([]bool{true}, make([]bool, 25), slices.Repeat([]bool{false, false, true}, 100))
		f := find(t, inTurn(unlucky...), inTurn(true, false, false))
		assert.Equal(t, 1, f.Steps, f.YAML)
		assert.True(t, f.Confirmed)
		assert.Contains(t, f.YAML, "It repeats on 1 of 3 fresh clusters")
	})
	inBubble(t, "a confirmation is not lost", func(t *testing.T) {
		f := find(t, inTurn(true), firstOnly(true))
		assert.True(t, f.Confirmed)
		assert.Equal(t, []int{1, 3}, []int{f.Repeats, f.Replays})
	})
	inBubble(t, "it never repeats", func(t *testing.T) {
		f := find(t, firstOnly(true), inTurn(false))
		assert.False(t, f.Confirmed)
		assert.Regexp(t, `(?s)NOT CONFIRMED.*It repeats on 0 of 6 fresh clusters\.`, f.Text())
		assert.NotContains(t, f.YAML, "fails:")
	})
}

func TestASlowFailureIsToldFromALastingOne(t *testing.T) {
	for patience, want := range map[time.Duration]string{0: "slow, not lasting: it had healed after 12s", 5 * time.Second: "had not healed after 5s"} {
		inBubble(t, want, func(t *testing.T) {
			a := flawed("x")
			a.healsAfter = 12 * time.Second
			assert.Contains(t, a.search(t, Options{Patience: patience}, "x").Findings[0].YAML, want)
		})
	}
}

func TestLimitsOfARealSearch(t *testing.T) {
	inBubble(t, "failures", func(t *testing.T) {
		report := flawed("x", "y", "z").search(t, Options{Workers: 20, MaxFailures: 1}, "x", "y", "z p")
		assert.Len(t, report.Findings, 1)
		assert.Equal(t, 2, report.Unexplained)
	})
	inBubble(t, "time", func(t *testing.T) {
		report := flawed().search(t, Options{For: 5 * fakeRunTime / 2}, slices.Repeat([]string{"p"}, 9)...)
		assert.Equal(t, 3, report.Runs)
	})
	inBubble(t, "time to look into failures", func(t *testing.T) {
		report := flawed("x", "y").search(t, Options{For: time.Minute, Patience: time.Hour, Workers: 4}, "x", "x y")
		assert.Equal(t, map[string]int{"x": 2}, hits(report.Findings))
		assert.Equal(t, 1, report.Unexplained)
		assert.Equal(t, []string{"not every failed run was looked into: give the search more time"}, report.Gaps())
	})
}

func TestAnInterruptKeepsWhatARealSearchHasSeen(t *testing.T) {
	// Each moment falls in another run, of the search, the shrinker or the confirmation.
	for moment := 3 * fakeRunTime / 2; moment < 12*fakeRunTime; moment += fakeRunTime {
		inBubble(t, moment.String(), func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), moment)
			defer cancel()
			report, err := flawed("x").explore(ctx, t, Options{Workers: 2}, "p x q")
			require.NoError(t, err)
			assert.Equal(t, moment, report.Took)
			require.Equal(t, map[string]int{"x": 1}, hits(report.Findings))
			f := report.Findings[0]
			assert.FileExists(t, f.File)
			assert.Zero(t, f.Lasts, "nothing has waited for it to heal")
			assert.Equal(t, !f.Confirmed, strings.Contains(f.Text(), "NOT CONFIRMED: the search ended before"), f.Text())
		})
	}
}

func TestAFaultOfTheMachineEndsARealSearch(t *testing.T) {
	inBubble(t, "in shrinking", func(t *testing.T) {
		a, full := flawed("x"), errors.New("out of descriptors")
		a.broken = func(sc *scenario.Scenario) error {
			if len(sc.Steps) < 2 {
				return full
			}
			return nil
		}
		report, err := a.explore(t.Context(), t, Options{}, "p x")
		require.ErrorIs(t, err, full)
		assert.Equal(t, map[string]int{"x": 1}, hits(report.Findings))
	})
	inBubble(t, "in writing", func(t *testing.T) {
		out := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(out, nil, 0o666))
		report, err := flawed("x").explore(t.Context(), t, Options{Out: out}, "x")
		require.ErrorContains(t, err, "keep a failing scenario")
		assert.Len(t, report.Findings, 1)
	})
}
