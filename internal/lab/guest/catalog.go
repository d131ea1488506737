package guest

import (
	"encoding/gob"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// catalog finds a kernel's modules on the host, by the names that a guest asks for.
type catalog struct {
	kernel Kernel
	files  map[string]string
	// aliases has the patterns of each module, including those that are built in.
	aliases map[string][]string
}

func openCatalog(k Kernel) (*catalog, error) {
	files, err := moduleFiles(k.Modules)
	if err != nil {
		return nil, err
	}
	c := &catalog{kernel: k, files: files}
	encoded, err := cached(k, "aliases", func(Kernel) ([]byte, error) { return json.Marshal(c.readAliases()) })
	if err != nil {
		return nil, err
	}
	return c, json.Unmarshal(encoded, &c.aliases)
}

// readAliases reads the modules themselves, since an unpacked package has no modules.alias.
func (c *catalog) readAliases() map[string][]string {
	aliases := map[string][]string{}
	if c.kernel.Modules == "" {
		return aliases
	}
	builtin, _ := os.ReadFile(filepath.Join(c.kernel.Modules, "modules.builtin.modinfo"))
	for field := range strings.SplitSeq(string(builtin), "\x00") {
		if name, alias, ok := strings.Cut(field, ".alias="); ok {
			aliases[name] = append(aliases[name], moduleName(alias))
		}
	}
	var mu sync.Mutex
	var readers sync.WaitGroup
	slots := make(chan struct{}, runtime.NumCPU())
	for name, file := range c.files {
		if isHardwareDriver(strings.TrimPrefix(file, c.kernel.Modules)) {
			continue
		}
		slots <- struct{}{}
		readers.Go(func() {
			defer func() { <-slots }()
			// A module that cannot be read has no aliases, and so shows as missing.
			_, info, _ := readModule(file)
			mu.Lock()
			defer mu.Unlock()
			aliases[name] = info.aliases
		})
	}
	readers.Wait()
	return aliases
}

// isHardwareDriver tells the bulk of a distribution's modules, whose aliases name
// devices that a guest does not have.
func isHardwareDriver(file string) bool {
	under := func(folder string) bool { return strings.HasPrefix(file, "/kernel/"+folder+"/") }
	return under("sound") || under("drivers") && !under("drivers/net") || under("drivers/net/ethernet") || under("drivers/net/wireless")
}

// find returns the modules that have the name, or else those that have it as an alias.
func (c *catalog) find(name string) (found []string) {
	if name = moduleName(name); c.files[name] != "" || c.kernel.builtIn(name) {
		return []string{name}
	}
	for _, module := range slices.Sorted(maps.Keys(c.aliases)) {
		if slices.ContainsFunc(c.aliases[module], func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok }) {
			found = append(found, module)
		}
	}
	return found
}

func (c *catalog) answer(request moduleRequest) moduleReply {
	names := c.find(request.Name)
	if len(names) == 0 {
		return moduleReply{Problem: "Linux " + c.kernel.Release + " has no module " + request.Name}
	}
	files := maps.Clone(c.files)
	for _, name := range request.Loaded {
		delete(files, name)
	}
	modules, err := resolveModules(files, names)
	if err != nil {
		return moduleReply{Problem: err.Error()}
	}
	return moduleReply{Modules: modules}
}

// serve answers a guest's init until the port fails.
func (c *catalog) serve(port io.ReadWriter) error {
	for decoder, encoder := gob.NewDecoder(port), gob.NewEncoder(port); ; {
		var request moduleRequest
		if err := decoder.Decode(&request); err != nil {
			return err
		}
		if err := encoder.Encode(c.answer(request)); err != nil {
			return err
		}
	}
}
