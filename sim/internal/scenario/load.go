package scenario

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// reading is what the documents of one Load share.
type reading struct {
	// file is the extent of the file being read.
	file extent
	// captures are read once, however many steps inject them.
	captures map[string][]*packet.Packet
}

func newReading() *reading { return &reading{captures: map[string][]*packet.Packet{}} }

// Load reads files, and the scenario files under folders. Each path gives a file once,
// however many links lead to it. The error joins the first fault of every bad document.
func (r *Registry) Load(paths ...string) ([]*Scenario, error) {
	var scenarios []*Scenario
	var errs []error
	var total extent
	shared := newReading()
	for _, path := range paths {
		files, err := find(path)
		errs = append(errs, err)
		seen := map[[2]string]bool{}
		for _, file := range files {
			docs, err := readOnce(file, seen)
			if errs = append(errs, err); len(docs) == 0 {
				continue
			}
			loaded, err := r.parseAll(docs, shared)
			scenarios, errs = append(scenarios, loaded...), append(errs, err)
			// A scenario keeps its document, with the fields that no step uses.
			shared.file.values += yamldoc.NewList(docs...).Count()
			total, shared.file = total.plus(1, shared.file), extent{}
			if err := total.checkLoad(docs[0]); err != nil {
				return scenarios, errors.Join(append(errs, err)...)
			}
		}
	}
	return scenarios, errors.Join(errs...)
}

// LoadCluster reads a file of one scenario, for the explorer to go on from. It may lack
// steps, and is of the latest version unless it names one.
func (r *Registry) LoadCluster(path string) (*Scenario, error) {
	docs, err := yamldoc.ReadFile(path)
	if err != nil {
		return nil, err
	}
	doc := docs[0]
	switch {
	case len(docs) > 1:
		return nil, docs[1].Errorf("the file of a cluster is one document")
	case doc.Get("cluster").IsNull():
		return nil, doc.Errorf("this file has no `cluster` to explore")
	}
	if !given(doc.Get("steps")) {
		doc = doc.With("steps", yamldoc.NewList())
	}
	if !given(doc.Get("version")) {
		doc = doc.With("version", yamldoc.Text(strconv.Itoa(LatestVersion)))
	}
	return r.Parse(doc)
}

// readOnce returns no documents for a file that has been seen by another path.
func readOnce(found string, seen map[[2]string]bool) ([]*yamldoc.Value, error) {
	docs, err := yamldoc.ReadFile(found)
	if err != nil {
		return nil, err
	}
	path, identity := locate(found, docs)
	if seen[identity] {
		return nil, nil
	}
	if seen[identity] = true; path != found {
		return yamldoc.ReadFile(path)
	}
	return docs, nil
}

// Read is like Load, for a file that is in memory.
func (r *Registry) Read(file string, data []byte) ([]*Scenario, error) {
	docs, err := yamldoc.Parse(file, data)
	if err != nil {
		return nil, err
	}
	return r.parseAll(docs, newReading())
}

func (r *Registry) parseAll(docs []*yamldoc.Value, shared *reading) (scenarios []*Scenario, _ error) {
	var errs []error
	for i, doc := range docs {
		sc, err := r.parse(doc, shared)
		if err != nil {
			if errs = append(errs, err); shared.file.checkFile(doc) != nil {
				break
			}
			continue
		}
		if len(docs) > 1 && doc.Get("name") == nil {
			sc.Name = fmt.Sprintf("%s #%d", sc.Name, i+1)
		}
		scenarios = append(scenarios, sc)
	}
	return scenarios, errors.Join(errs...)
}
