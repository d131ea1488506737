package guest

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A guest loads modules on demand. Its kernel starts this binary as modprobe, which
// passes the name to init, which gets the modules from the host's catalog.

// These are in /dev, which every process of the guest shares, whatever its root.
const (
	loaderSocket = "/dev/.netchurn-loader"
	// missingLog gets a line each time that a wanted module cannot be had.
	missingLog = "/dev/.netchurn-missing"
)

// modprobe takes a name and the module's parameters, and ignores options.
func modprobe(args []string) error {
	conn, err := net.Dial("unix", loaderSocket)
	if err != nil {
		return err
	}
	defer conn.Close()
	words := slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if len(words) == 0 {
		return errors.New("name a module")
	}
	if err := gob.NewEncoder(conn).Encode(words); err != nil {
		return err
	}
	problem, err := io.ReadAll(conn)
	if len(problem) > 0 {
		return errors.New(string(problem))
	}
	return err
}

// loader is init's side of the port for modules.
type loader struct {
	mu      sync.Mutex
	encoder *gob.Encoder
	decoder *gob.Decoder
}

// startLoader makes the kernel's requests for modules reach the host.
func startLoader(port io.ReadWriter) error {
	l := &loader{encoder: gob.NewEncoder(port), decoder: gob.NewDecoder(port)}
	listener, err := net.Listen("unix", loaderSocket)
	if err != nil {
		return err
	}
	go func() {
		// A module may ask for another while it loads, so requests overlap.
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go l.attend(conn)
		}
	}()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// A node hides /tmp, so a symbolic link to a binary there would dangle.
	if err := os.Link(self, modprobePath); err != nil {
		return err
	}
	// A kernel that is built without modules has no such setting.
	if err := os.WriteFile("/proc/sys/kernel/modprobe", []byte(modprobePath), 0); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func (l *loader) attend(conn net.Conn) {
	defer conn.Close()
	var words []string
	if gob.NewDecoder(conn).Decode(&words) != nil || len(words) == 0 {
		return
	}
	err := l.load(words[0], strings.Join(words[1:], " "))
	if err == nil {
		return
	}
	if wanted.MatchString(words[0]) {
		err = errors.Join(err, logMissing(err))
	}
	fmt.Fprint(conn, err)
}

// wanted matches the names by which the kernel asks for something that a program is about
// to use: a type of link, qdisc, filter, action, firewall rule, set, scheduler or transform.
// It asks for many other names on the off chance, such as bpf_preload at each mount of
// bpffs, so a failure must never be blamed on those.
var wanted = regexp.MustCompile(`^(rtnl-(link|lwt)-|net-(sch|cls|act)-|(sch|cls|act|ip6?t|ip6?table|ip_set|ip_vs)_|nfnetlink-subsys-|nft-chain-|nft-expr-\D|xfrm-type-)`)

func (l *loader) load(name, parameters string) error {
	var reply moduleReply
	l.mu.Lock()
	err := l.encoder.Encode(moduleRequest{Name: name, Loaded: loadedModules()})
	if err == nil {
		err = l.decoder.Decode(&reply)
	}
	l.mu.Unlock()
	if err != nil {
		return fmt.Errorf("ask the host for module %s: %w", name, err)
	}
	if reply.Problem != "" {
		return errors.New(reply.Problem)
	}
	// Of several modules with one alias, a later one may suit where the first does not.
	for _, m := range reply.Modules {
		var own string
		if m.Name == moduleName(name) {
			own = parameters
		}
		err = errors.Join(err, m.load(own))
	}
	return err
}

func (m module) load(parameters string) error {
	if err := unix.InitModule(m.Image, parameters); err != nil && !errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("load module %s: %w", m.Name, err)
	}
	return nil
}

func loadedModules() (names []string) {
	listing, _ := os.ReadFile("/proc/modules")
	for line := range strings.Lines(string(listing)) {
		if fields := strings.Fields(line); slices.Contains(fields, "Live") {
			names = append(names, fields[0])
		}
	}
	return names
}

func logMissing(problem error) error {
	log, err := os.OpenFile(missingLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(log, problem)
	return errors.Join(err, log.Close())
}

// WatchModules returns a function that says which modules the kernel has asked for
// in vain since this call, or returns nil. Outside a guest it always returns nil.
func WatchModules() (missing func() error) {
	before, _ := os.ReadFile(missingLog)
	return func() error {
		log, _ := os.ReadFile(missingLog)
		if len(log) <= len(before) {
			return nil
		}
		problems := strings.Split(strings.TrimSpace(string(log[len(before):])), "\n")
		slices.Sort(problems)
		return errors.New(strings.Join(slices.Compact(problems), "; "))
	}
}
