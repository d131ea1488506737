package usercni

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/types"
	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/placeholder"
)

// runtime is the container runtime of one machine.
type runtime struct {
	machine kernel.Machine
	plugins *Plugins
	network *libcni.NetworkConfigList
	files   *spawn.Files
	// visible are the files of the host that the plugins need, and that the node's own folders may hide.
	visible []string
	dir     string
	broken  *broken
	ledger  ledger
	period  period
	// values are the node's placeholders.
	values placeholder.Values
	// sharedWithAgents means that real agents change the node at any time, so that what
	// appears during a call need not be the plugins'.
	sharedWithAgents bool
	// nodeArgs are the capability arguments that every pod of the node gets.
	nodeArgs capabilityArgs
	// scheduler is nil on the copy of a node that a trial uses.
	scheduler backend.PluginScheduler
	// atGate counts the calls that a pause holds before a plugin.
	atGate int
	// admitted has the pods with host ports that have been admitted, by UID.
	admitted map[string]admittedPod
	// trial is nil until the search for leaks needs it.
	trial *trial

	added map[sandboxKey]addresses
	// deletesFailed has a failed ADD followed by a DEL here, where the kubelet sends none.
	deletesFailed bool
	// begun holds the sandboxes that have had an ADD and no DEL since, and full
	// the UIDs of the pods whose last ADD found no free address.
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
	r.ledger, r.period, r.trial, r.admitted = ledger{}, period{}, nil, map[string]admittedPod{}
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
	if err := c.readAgentsFile(); err != nil {
		return err
	}
	key := sandboxKey{Name: call.Sandbox}
	_, repeated := c.added[key]
	if c.begun[call.Sandbox] && !repeated {
		if err := c.del(call); err != nil {
			return err
		}
	}
	c.begun[call.Sandbox] = true
	result, err := c.callAdd(call)
	c.full[call.Pod.UID] = err != nil && strings.Contains(err.Error(), "no IP addresses available")
	if err != nil && !repeated && c.deletesFailed {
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
		r.broken.result = r.aboutCall(fmt.Errorf("ADD for pod/%s on node/%s succeeded, but %s", call.Pod.Name, r.machine.Name(), why), &call)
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
	if err := c.readAgentsFile(); errors.Is(err, errNotConfigured) && !c.begun[call.Sandbox] && c.alive(call.Sandbox) {
		// No plugin has seen the sandbox.
		return nil
	} else if err != nil {
		return err
	}
	if err := c.del(call); err != nil {
		return err
	}
	return c.record.Delete(sandboxKey{Name: call.Sandbox})
}

func (c *caller) Check(call seam.Call) error {
	if err := c.readAgentsFile(); err != nil {
		return err
	}
	return c.client(call, "CHECK").CheckNetworkList(context.Background(), c.network, c.conf(call))
}

func (r *runtime) client(call seam.Call, command string) *libcni.CNIConfig {
	return r.clientWith(&executor{runtime: r, call: &call, title: command + " for pod/" + call.Pod.Name})
}

func (r *runtime) clientWith(e *executor) *libcni.CNIConfig {
	return libcni.NewCNIConfigWithCacheDir(r.plugins.folders, r.files.Path("/var/lib/cni"), e)
}

func (r *runtime) conf(call seam.Call) *libcni.RuntimeConf {
	return &libcni.RuntimeConf{
		ContainerID: call.Sandbox, NetNS: spawn.NetnsPath(call.Sandbox), IfName: kernel.PodInterface,
		CapabilityArgs: r.nodeArgs.forPod(seam.Spec[podSpec](call.Pod)),
		Args: [][2]string{
			{"IgnoreUnknown", "1"},
			{"K8S_POD_NAMESPACE", cmp.Or(seam.Spec[seam.PodSpec](call.Pod).Namespace, "default")},
			{"K8S_POD_NAME", call.Pod.Name},
			{"K8S_POD_INFRA_CONTAINER_ID", call.Sandbox},
			{"K8S_POD_UID", call.Pod.UID},
		},
	}
}
