package explore

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/userfile"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/stablehash"
)

// A saved corpus is a folder with a scenario for each entry. Behaviours are not saved, since they
// change with the code under test: the next search plays each file, and sees for itself.

// storyKey holds an entry's story, where the scenario language ignores it.
const storyKey = "x-explore"

// mostFiles bounds a folder whose searches are too short to play and prune all that it has.
const mostFiles = 2 * mostEntries

// Unread is a file of the corpus that the search cannot use.
type Unread struct {
	File    string `json:"file"`
	Problem string `json:"problem"`
}

var entryName = regexp.MustCompile(`^run-[0-9a-f]{16}\.yaml$`)

func nameOfEntry(content []byte) string {
	sum := sha256.Sum256(content)
	return fmt.Sprintf("run-%x.yaml", sum[:8])
}

// loadCorpus leaves alone all files that it has not named. A cache may be older than the
// systems, so an entry that they refuse is no error.
func (s *search) loadCorpus() error {
	files, err := os.ReadDir(s.CorpusDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read the corpus: %w", err)
	}
	for _, file := range files {
		if !entryName.MatchString(file.Name()) {
			continue
		}
		path := filepath.Join(s.CorpusDir, file.Name())
		s.corpus.files++
		if e, err := s.readEntry(path); err != nil {
			s.Unread = append(s.Unread, Unread{path, err.Error()})
		} else if !e.Slow || !s.NoSlowMoves {
			s.corpus.unplayed = append(s.corpus.unplayed, e)
		}
	}
	// A short search plays only some, and the next should play others.
	unplayed := s.corpus.unplayed
	s.random(0).Shuffle(len(unplayed), func(i, j int) { unplayed[i], unplayed[j] = unplayed[j], unplayed[i] })
	s.Resumed = len(unplayed)
	return nil
}

func (s *search) readEntry(path string) (*entry, error) {
	docs, err := yamldoc.ReadFile(path)
	if err != nil {
		return nil, err
	}
	e := &entry{file: path}
	if story := docs[0].Get(storyKey); story == nil {
		return nil, errors.New("it lacks " + storyKey)
	} else if err := yamldoc.Decode(story, &e.story); err != nil {
		return nil, err
	}
	if e.Cluster != s.clusterHash() {
		return nil, errors.New("it is a run of another cluster, or the cluster's file has changed")
	}
	// Its paths are as the cluster's file has them.
	doc := docs[0].Without(storyKey)
	if doc.Pos.File = ""; s.Cluster != nil {
		doc.Pos.File = s.Cluster.File
	}
	sc, err := s.Registry.Parse(doc)
	if err != nil {
		return nil, err
	}
	if err := sc.Unmet(); err != nil {
		return nil, err
	}
	d := draftOf(sc)
	if (len(sc.Agents) > 0) != s.InRealTime() {
		return nil, errors.New("its agents are not those of the search")
	}
	for _, step := range d.steps {
		e.steps = append(e.steps, inside(step))
	}
	e.start = d.with()
	e.Cuts = slices.DeleteFunc(e.Cuts, func(cut int) bool { return cut < 0 || cut > len(e.steps) })
	return e, nil
}

func (s *search) clusterHash() string {
	if s.Cluster == nil {
		return ""
	}
	return fmt.Sprintf("h%016x", stablehash.Text(0, draftOf(s.Cluster).document().String()))
}

// saveCorpus writes the entries that are new, and then removes the files of those that showed
// nothing which others do not. Searches can share a folder, since a file is named after its content.
func (s *search) saveCorpus() error {
	kept := map[string]bool{}
	for _, e := range s.corpus.entries {
		if e.file == "" && s.corpus.files < mostFiles {
			text, err := e.text()
			if err != nil {
				return fmt.Errorf("save the corpus: %w", err)
			}
			s.corpus.files++
			e.file = filepath.Join(s.CorpusDir, nameOfEntry([]byte(text)))
			if err := userfile.Write(e.file, 0o666, userfile.Text(text)); err != nil {
				return fmt.Errorf("save the corpus: %w", err)
			}
		}
		kept[e.file] = true
	}
	for _, file := range s.corpus.dropped {
		// A file that somebody has edited is theirs.
		content, err := os.ReadFile(file)
		if err == nil && !kept[file] && nameOfEntry(content) == filepath.Base(file) {
			err = os.Remove(file)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("prune the corpus: %w", err)
		}
	}
	return nil
}

func (e *entry) text() (string, error) {
	steps, err := yamldoc.Parse("", []byte("[{"+strings.Join(e.steps, "}, {")+"}]"))
	if err != nil {
		return "", err
	}
	return e.start.with(steps[0].Items[:len(e.steps)]).document().With(storyKey, yamldoc.EncodeSet(e.story)).Block(), nil
}
