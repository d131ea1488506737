package usercni

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/containernetworking/cni/pkg/invoke"
	"github.com/containernetworking/cni/pkg/types"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/seam"
)

// executor runs the plugins of one call on the node. It implements invoke.Exec.
type executor struct {
	version.PluginDecoder
	*runtime
	// call is nil for GC and STATUS, which are for no sandbox.
	call *seam.Call
	// title names the call in a failure.
	title string
}

func (e *executor) FindInPath(plugin string, paths []string) (string, error) {
	return invoke.FindInPath(plugin, paths)
}

func (e *executor) ExecPlugin(_ context.Context, path string, stdin []byte, environ []string) ([]byte, error) {
	// The run is lost, and each retry would wait as long again.
	if e.broken.hang != nil {
		return nil, errors.New("not called, since a plugin has hung")
	}
	result, err := e.run(spawn.Command{
		Path: path, Args: []string{path}, Env: environ, Stdin: stdin,
		Dir: e.dir, Folders: e.visible, Timeout: cmp.Or(e.plugins.Timeout, spawn.DefaultTimeout),
	})
	if errors.Is(err, spawn.ErrTimeout) && e.broken.hang == nil {
		e.broken.hang = e.aboutCall(fmt.Errorf("%s on node/%s: the plugin %w%s", e.title, e.machine.Name(), err, said(result.Stderr)), e.call)
	}
	if err != nil || result.Status == 0 {
		return result.Stdout, err
	}
	var reported types.Error
	if json.Unmarshal(result.Stdout, &reported) != nil || reported.Msg == "" {
		return nil, fmt.Errorf("exit status %d%s", result.Status, said(append(result.Stdout, result.Stderr...)))
	}
	return nil, errors.New(steady(reported.Error()))
}

func (e *executor) run(c spawn.Command) (spawn.Result, error) {
	if e.call != nil {
		c.Sandbox = e.call.Sandbox
	}
	// Only the kubelet's calls on a real node run as a process.
	if e.call == nil || e.scheduler == nil {
		return e.files.Run(c)
	}
	if e.scheduler.PluginFaultArmed() {
		e.passGate(filepath.Base(c.Path))
	}
	if !e.plugins.Overlap {
		return e.files.Run(c)
	}
	program, err := e.files.Start(c)
	if err != nil {
		return spawn.Result{}, err
	}
	// The calling process may die while it waits, and the plugin must die with it.
	defer program.Kill()
	e.scheduler.AwaitPlugin(program.Exited())
	return program.Wait()
}

// passGate stops watching the call meanwhile, since steps may change the node during a pause.
func (e *executor) passGate(plugin string) {
	watched := e.endWatch(*e.call)
	e.atGate++
	defer func() { e.atGate-- }()
	e.scheduler.PassPluginGate(plugin)
	if watched {
		e.beginWatch(*e.call)
	}
}

func said(output []byte) string {
	const shown = 500
	if text := strings.TrimSpace(string(output[:min(len(output), shown)])); text != "" {
		return fmt.Sprintf("; it said %q", steady(text))
	}
	return ""
}

var randomVeth = regexp.MustCompile(`\bveth[0-9a-f]{8}\b`)

// steady keeps the names that the reference plugins draw at random out of the trace.
func steady(text string) string { return randomVeth.ReplaceAllString(text, "veth*") }
