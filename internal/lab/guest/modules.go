package guest

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// neededModules are loaded at boot, which is faster than on demand. Those
// that a kernel has no file for are built in, or show as a missing feature.
const neededModules = "virtio_pci virtio_console ipv6 af_packet " +
	"veth tun bridge vrf cls_bpf sch_ingress " +
	// What rfc4106(gcm(aes)) is made of, and what its IV generator asks for.
	"aes_generic ctr ghash_generic gcm hmac sha512_generic sha3_generic jitterentropy_rng drbg seqiv " +
	"xfrm_user esp4 esp6"

// rootModules let a guest see the host's files.
const rootModules = "fuse overlay"

const bootModules = neededModules + " " + rootModules

// settingsOnly has the modules that show in /proc/sys, but that no use of a setting loads.
var settingsOnly = []struct{ module, setting string }{
	{"br_netfilter", "net/bridge"},
	{"nf_conntrack", "net/netfilter/nf_conntrack_max"},
	{"mpls_router", "net/mpls"},
}

// hostModules are those of settingsOnly that the host has, and a program may so count on.
func hostModules() (names []string) {
	for _, m := range settingsOnly {
		if _, err := os.Stat("/proc/sys/" + m.setting); err == nil {
			names = append(names, m.module)
		}
	}
	return names
}

// moduleFiles maps names to files. It needs no modules.dep, which an unpacked
// package lacks.
func moduleFiles(dir string) (map[string]string, error) {
	files := map[string]string{}
	if dir == "" {
		return files, nil
	}
	return files, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name, _, ok := strings.Cut(entry.Name(), ".ko"); ok && !entry.IsDir() {
			files[moduleName(name)] = filepath.Join(dir, path)
		}
		return nil
	})
}

func moduleName(name string) string { return strings.ReplaceAll(name, "-", "_") }

// complete reports whether an installed kernel has what a guest is wanted for.
// Those of cloud machines often come without their rarer modules.
func (k Kernel) complete() bool { return k.has("virtio_console veth vrf cls_bpf esp4 esp6") }

// has reports whether each of the names is known to be a module, or built in.
func (k Kernel) has(names string) bool {
	files, err := moduleFiles(k.Modules)
	return err == nil && !slices.ContainsFunc(strings.Fields(names), func(name string) bool { return files[name] == "" && !k.builtIn(name) })
}

func (k Kernel) builtIn(name string) bool {
	list, _ := os.ReadFile(filepath.Join(k.Modules, "modules.builtin"))
	return k.Modules != "" && strings.Contains(moduleName(string(list)), "/"+name+".ko\n")
}

// resolveModules returns the named modules, each after those it depends on. It
// passes over those that are not in files, and removes the others from it.
func resolveModules(files map[string]string, names []string) ([]module, error) {
	var ordered []module
	var visit func(names []string) error
	visit = func(names []string) error {
		for _, name := range names {
			path, ok := files[name]
			if !ok {
				continue
			}
			delete(files, name)
			image, info, err := readModule(path)
			if err != nil {
				return fmt.Errorf("read %s: %w", path, err)
			}
			if err := visit(info.depends); err != nil {
				return err
			}
			ordered = append(ordered, module{name, image})
		}
		return nil
	}
	err := visit(names)
	return ordered, err
}

// moduleInfo is what a module says of itself.
type moduleInfo struct{ depends, aliases []string }

func readModule(path string) (image []byte, info moduleInfo, err error) {
	if image, err = decompress(path); err != nil {
		return nil, info, err
	}
	object, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return nil, info, err
	}
	section := object.Section(".modinfo")
	if section == nil {
		return nil, info, errors.New("no .modinfo section")
	}
	fields, err := section.Data()
	for field := range strings.SplitSeq(moduleName(string(fields)), "\x00") {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "depends":
			info.depends = strings.Split(value, ",")
		case "alias":
			info.aliases = append(info.aliases, value)
		}
	}
	return image, info, err
}

func decompress(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r io.Reader
	switch filepath.Ext(path) {
	case ".xz":
		r, err = xz.NewReader(bytes.NewReader(data))
	case ".gz":
		r, err = gzip.NewReader(bytes.NewReader(data))
	case ".zst":
		// With no concurrency, there is no goroutine to stop afterwards.
		r, err = zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1))
	default:
		return data, nil
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// moduleArchive is the part of the initramfs that depends only on the kernel.
func moduleArchive(k Kernel) ([]byte, error) { return cached(k, bootModules, packModules) }

func packModules(k Kernel) ([]byte, error) {
	files, err := moduleFiles(k.Modules)
	if err != nil {
		return nil, err
	}
	modules, err := resolveModules(files, strings.Fields(bootModules))
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	a := newArchive(&packed)
	for i, m := range modules {
		if err := a.addBytes(fmt.Sprintf("%s/%03d-%s.ko", modulesDir, i, m.Name), m.Image); err != nil {
			return nil, err
		}
	}
	err = a.Close()
	return packed.Bytes(), err
}
