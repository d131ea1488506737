package usercni

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/invoke"
	"github.com/containernetworking/cni/pkg/types"
	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// runtime is the container runtime of one machine.
type runtime struct {
	machine kernel.Machine
	plugins *Plugins
	network *libcni.NetworkConfigList
	files   *spawn.Files
	dir     string
	broken  *broken
	ledger  ledger
	// trial is nil until the search for leaks needs it.
	trial *trial

	added map[sandboxKey]addresses
	// begun holds the sandboxes that have had an ADD and no DEL since, and full
	// those whose last ADD found no free address.
	begun, full map[string]bool
}

func runtimeOf(m kernel.Machine) (*runtime, error) {
	return kernel.Load(m, func(m kernel.Machine) (*runtime, error) {
		r := &runtime{machine: m}
		return r, r.Reset()
	})
}

func (r *runtime) Reset() error {
	r.added, r.begun, r.full = map[sandboxKey]addresses{}, map[string]bool{}, map[string]bool{}
	r.ledger, r.trial = ledger{}, nil
	return nil
}

func (r *runtime) Close() error { return nil }

// caller implements seam.CNI.
type caller struct {
	*runtime
	record seam.Table[sandboxKey, addresses]
}

// Add keeps to the specification, which wants a DEL after an ADD that failed or
// was cut short. Only a step repeats an ADD that succeeded.
func (c *caller) Add(call seam.Call) error {
	key := sandboxKey{Name: call.Sandbox}
	_, repeated := c.added[key]
	if c.begun[call.Sandbox] && !repeated {
		if err := c.del(call); err != nil {
			return err
		}
	}
	c.begun[call.Sandbox] = true
	result, err := c.callAdd(call)
	c.full[call.Sandbox] = err != nil && strings.Contains(err.Error(), "no IP addresses available")
	if err != nil && !repeated {
		_ = c.del(call) // The next try begins with another, if this one fails.
	}
	if err != nil {
		return err
	}
	reported, err := types100.NewResultFromResult(result)
	if err != nil {
		return fmt.Errorf("read the result of ADD: %w", err)
	}
	if err := c.compare(call, reported); err != nil {
		return err
	}
	return c.record.Put(key, addressesOf(reported))
}

func (r *runtime) callAdd(call seam.Call) (result types.Result, err error) {
	err = r.watch(call, func() (err error) {
		result, err = r.client(call, "ADD").AddNetworkList(context.Background(), r.network, r.conf(call))
		return err
	})
	return result, err
}

func (r *runtime) callDel(call seam.Call) error {
	conf := r.conf(call)
	if !r.alive(call.Sandbox) {
		conf.NetNS = ""
	}
	return r.watch(call, func() error { return r.client(call, "DEL").DelNetworkList(context.Background(), r.network, conf) })
}

// watch makes a call, and notes in the ledger what appeared on the node meanwhile.
func (r *runtime) watch(call seam.Call, do func() error) error {
	before, beforeErr := r.inventory()
	err := do()
	after, afterErr := r.inventory()
	// That the node cannot be listed is no failure of the call.
	if unlisted := cmp.Or(beforeErr, afterErr); unlisted != nil {
		r.broken.inventory = cmp.Or(r.broken.inventory, unlisted)
	} else {
		r.ledger.note(r.ledger.sandbox(call), before, after)
	}
	return err
}

// compare holds the result of an ADD that succeeded against the sandbox.
func (r *runtime) compare(call seam.Call, result *types100.Result) error {
	sandbox, alive := r.machine.Sandbox(call.Sandbox)
	if !alive {
		return nil
	}
	interfaces, err := readInterfaces(sandbox)
	if err != nil {
		return fmt.Errorf("read the interfaces of sandbox %s: %w", call.Sandbox, err)
	}
	s := r.ledger.sandbox(call)
	for _, iface := range interfaces {
		s.addrs = append(s.addrs, iface.given...)
	}
	if why := disagreement(result, interfaces); why != "" && r.broken.result == nil {
		r.broken.result = fmt.Errorf("ADD for pod/%s on node/%s succeeded, but %s", call.Pod.Name, r.machine.Name(), why)
	}
	return nil
}

func (c *caller) del(call seam.Call) error {
	err := c.callDel(call)
	if err == nil {
		delete(c.begun, call.Sandbox)
	}
	return err
}

func (c *caller) Del(call seam.Call) error {
	if err := c.del(call); err != nil {
		return err
	}
	delete(c.full, call.Sandbox)
	return c.record.Delete(sandboxKey{Name: call.Sandbox})
}

func (c *caller) Check(call seam.Call) error {
	return c.client(call, "CHECK").CheckNetworkList(context.Background(), c.network, c.conf(call))
}

func (r *runtime) client(call seam.Call, command string) *libcni.CNIConfig {
	return libcni.NewCNIConfigWithCacheDir(r.plugins.folders, r.files.Path("/var/lib/cni"), &executor{runtime: r, call: call, command: command})
}

func (r *runtime) conf(call seam.Call) *libcni.RuntimeConf {
	return &libcni.RuntimeConf{
		ContainerID: call.Sandbox, NetNS: spawn.NetnsPath(call.Sandbox), IfName: kernel.PodInterface,
		Args: [][2]string{
			{"IgnoreUnknown", "1"},
			{"K8S_POD_NAMESPACE", cmp.Or(seam.Spec[seam.PodSpec](call.Pod).Namespace, "default")},
			{"K8S_POD_NAME", call.Pod.Name},
			{"K8S_POD_INFRA_CONTAINER_ID", call.Sandbox},
			{"K8S_POD_UID", call.Pod.UID},
		},
	}
}

// executor runs the plugins of one call on the node. It implements invoke.Exec.
type executor struct {
	version.PluginDecoder
	*runtime
	call    seam.Call
	command string
}

func (e *executor) FindInPath(plugin string, paths []string) (string, error) {
	return invoke.FindInPath(plugin, paths)
}

func (e *executor) ExecPlugin(_ context.Context, path string, stdin []byte, environ []string) ([]byte, error) {
	// The run is lost, and each retry would wait as long again.
	if e.broken.hang != nil {
		return nil, errors.New("not called, since a plugin has hung")
	}
	result, err := e.files.Run(spawn.Command{
		Path: path, Args: []string{path}, Env: environ, Stdin: stdin, Sandbox: e.call.Sandbox,
		Dir: e.dir, Folders: (&Settings{e.plugins}).Programs(), Timeout: cmp.Or(e.plugins.Timeout, spawn.DefaultTimeout),
	})
	if errors.Is(err, spawn.ErrTimeout) {
		e.broken.hang = fmt.Errorf("%s for pod/%s on node/%s: the plugin %w%s", e.command, e.call.Pod.Name, e.machine.Name(), err, said(result.Stderr))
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
