package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// controlPlanes has a folder for each system. Their api packages and files are left alone, since
// the invariants share them, and so are the mistakes behind bug switches.
const controlPlanes = "controlplane/internal"

var systems = []string{"bpfapp", "gateway", "ipam", "ipsec", "srv6"}

// mutantVariable names the mutant that is on.
const mutantVariable = "NETCHURN_MUTANT"

// reachedMark is what a mutant prints when its site first runs.
const reachedMark = "the mutant is reached"

const switchSource = `package %s

import ("os"; "strconv"; "sync")

var mutantChosen, _ = strconv.Atoi(os.Getenv(%q))
var mutantReached sync.Once

func mutantOn(number int) bool {
	if number == mutantChosen {
		mutantReached.Do(func() { println(%q) })
	}
	return number == mutantChosen
}
`

// sources holds files by their paths.
type sources map[string][]byte

func readControlPlanes() (sources, []site, error) {
	files, all := sources{}, []site(nil)
	for _, system := range systems {
		paths, err := filepath.Glob(filepath.Join(controlPlanes, system, "*.go"))
		if err != nil || len(paths) == 0 {
			return nil, nil, cmp.Or(err, fmt.Errorf("%s/%s has no Go files: run this from the top of the repository", controlPlanes, system))
		}
		for _, path := range paths {
			if name := filepath.Base(path); name == "api.go" || name == "mistakes.go" || strings.HasSuffix(name, "_test.go") {
				continue
			}
			if files[path], err = os.ReadFile(path); err != nil {
				return nil, nil, err
			}
			sites, err := sitesIn(path, files[path])
			if err != nil {
				return nil, nil, err
			}
			all = append(all, sites...)
		}
	}
	return files, all, nil
}

// draw returns sites that do not overlap, each as likely as any other.
func draw(all []site, seed uint64, count int) (drawn []site) {
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(all)) {
		if len(drawn) < count && !slices.ContainsFunc(drawn, all[i].overlaps) {
			drawn = append(drawn, all[i])
		}
	}
	return drawn
}

// mutate returns the files that change or are added. Mutants count from 1.
func mutate(files sources, mutants []site) sources {
	changed := sources{}
	fromEnd := slices.SortedFunc(slices.Values(mutants), func(a, b site) int { return b.start - a.start })
	for _, s := range fromEnd {
		source := files[s.file]
		if changed[s.file] != nil {
			source = changed[s.file]
		}
		changed[s.file] = slices.Concat(source[:s.start], []byte(s.guarded(source, 1+slices.Index(mutants, s))), source[s.end:])
		dir := filepath.Dir(s.file)
		changed[filepath.Join(dir, "mutant_switch.go")] = fmt.Appendf(nil, switchSource, filepath.Base(dir), mutantVariable, reachedMark)
	}
	return changed
}

// build makes one netchurn with all mutants in the folder scratch. The repository is not written to.
func build(changed sources, scratch string) (binary string, err error) {
	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for path, source := range changed {
		overlay.Replace[path] = filepath.Join(scratch, strings.ReplaceAll(path, "/", "_"))
		if err := os.WriteFile(overlay.Replace[path], source, 0o666); err != nil {
			return "", err
		}
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	list, binary := filepath.Join(scratch, "overlay.json"), filepath.Join(scratch, "netchurn")
	if err := os.WriteFile(list, text, 0o666); err != nil {
		return "", err
	}
	if out, err := exec.Command("go", "build", "-overlay", list, "-o", binary, "./cmd/netchurn").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the mutants: %w\n%s", err, out)
	}
	return binary, nil
}
