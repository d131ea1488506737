package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/netchurn/netchurn/internal/userfile"
	"github.com/netchurn/netchurn/sim/internal/result"
)

// JUnit collects results for CI: a suite for each folder, and a case for each scenario.
type JUnit struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`

	// Close writes to stream if the report goes to a pipe or a device, and otherwise to path.
	path   string
	stream *os.File
}

// OpenJUnit fails now if the file cannot be written. It removes an earlier report, which
// would pass for this run's if the run were killed.
func OpenJUnit(path string) (*JUnit, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/")) {
		stream, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		return &JUnit{stream: stream}, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := userfile.Write(path, 0o666, userfile.Text("")); err != nil {
		return nil, err
	}
	return &JUnit{path: path}, os.Remove(path)
}

// Close writes the report, whole or not at all.
func (j *JUnit) Close() error {
	if j.stream != nil {
		return cmp.Or(j.Write(j.stream), j.stream.Close())
	}
	return userfile.Write(j.path, 0o666, j.Write)
}

type junitCounts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr"`
	Time     seconds `xml:"time,attr"`
}

type seconds time.Duration

func (s seconds) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%.3f", time.Duration(s).Seconds()), nil
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name  string  `xml:"name,attr"`
	Class string  `xml:"classname,attr"`
	File  string  `xml:"file,attr"`
	Line  int     `xml:"line,attr"`
	Time  seconds `xml:"time,attr"`
	// Properties is a pointer, so that a case with none has no empty element.
	Properties *[]junitProperty `xml:"properties>property"`
	Failure    *junitProblem    `xml:"failure"`
	Error      *junitProblem    `xml:"error"`
	Skipped    *junitProblem    `xml:"skipped"`
	Output     string           `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// Add keeps nothing of the run's trace.
func (j *JUnit) Add(r *Run) {
	sc := r.Scenario
	c := junitCase{Name: sc.Name, Class: sc.File, File: sc.File, Line: sc.Doc.Pos.Line, Time: seconds(r.Took)}
	if f := r.Failure; f != nil {
		problem := &junitProblem{Message(f), f.Symptom, r.Text()}
		switch c.Line = f.Line; r.Outcome {
		case result.Error:
			c.Error = problem
		case result.Known:
			// JUnit has no known failures. CI systems show a skip with its reason, and stay green.
			problem.Message = "known failure: " + problem.Message
			c.Skipped = problem
		default:
			c.Failure = problem
		}
		if r.Page != "" {
			// Jenkins and GitLab link to a file that is named like this.
			c.Output = "[[ATTACHMENT|" + r.Page + "]]"
		}
	} else if r.Outcome == result.Skip {
		c.Skipped = &junitProblem{Message: r.Skipped}
	} else if len(r.Warnings) > 0 {
		c.Output = r.Text()
	}
	if properties := agentProperties(r); properties != nil {
		c.Properties = &properties
	}
	folder := filepath.Dir(sc.File)
	i := slices.IndexFunc(j.Suites, func(s *junitSuite) bool { return s.Name == folder })
	if i < 0 {
		i = len(j.Suites)
		j.Suites = append(j.Suites, &junitSuite{Name: folder, Properties: []junitProperty{{"kernel", r.Kernel}, {"esp", r.ESP}}})
	}
	j.Suites[i].Cases = append(j.Suites[i].Cases, c)
	j.Suites[i].count(r)
	j.count(r)
}

func agentProperties(r *Run) (properties []junitProperty) {
	for _, p := range r.Programs {
		properties = append(properties, junitProperty{"program." + p.Name, version(p)})
	}
	if r.Waited > 0 {
		properties = append(properties, junitProperty{"waited", fmt.Sprintf("%.3f", r.Waited.Seconds())})
	}
	return properties
}

func (c *junitCounts) count(r *Run) {
	c.Tests++
	c.Time += seconds(r.Took)
	switch r.Outcome {
	case result.Fail:
		c.Failures++
	case result.Error:
		c.Errors++
	case result.Skip, result.Known:
		c.Skipped++
	}
}

// Write writes the XML document.
func (j *JUnit) Write(w io.Writer) error {
	document, err := xml.MarshalIndent(j, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	}
	return err
}
