package guest

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// neededModules are loaded up front, since the guest has no modprobe. Those
// that a kernel has no file for are built in, or show as a missing feature.
const neededModules = "virtio_pci virtio_console ipv6 af_packet " +
	"veth tun bridge vrf cls_bpf sch_ingress " +
	// What rfc4106(gcm(aes)) is made of, and what its IV generator asks for.
	"aes_generic ctr ghash_generic gcm hmac sha512_generic jitterentropy_rng drbg seqiv " +
	"xfrm_user esp4 esp6"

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
func (k Kernel) complete() bool {
	files, err := moduleFiles(k.Modules)
	if err != nil || k.Modules == "" {
		return false
	}
	builtin, _ := os.ReadFile(filepath.Join(k.Modules, "modules.builtin"))
	for _, name := range []string{"virtio_console", "veth", "vrf", "cls_bpf", "esp4", "esp6"} {
		if files[name] == "" && !bytes.Contains(builtin, []byte("/"+name+".ko\n")) {
			return false
		}
	}
	return true
}

type module struct {
	name  string
	image []byte
}

// resolveModules returns the named modules, each after those it depends on.
func resolveModules(dir string, names []string) ([]module, error) {
	files, err := moduleFiles(dir)
	if err != nil {
		return nil, err
	}
	var ordered []module
	var visit func(names []string) error
	visit = func(names []string) error {
		for _, name := range names {
			path, ok := files[name]
			if !ok {
				continue
			}
			delete(files, name)
			image, depends, err := readModule(path)
			if err != nil {
				return fmt.Errorf("read %s: %w", path, err)
			}
			if err := visit(depends); err != nil {
				return err
			}
			ordered = append(ordered, module{name, image})
		}
		return nil
	}
	err = visit(names)
	return ordered, err
}

func readModule(path string) (image []byte, depends []string, err error) {
	if image, err = decompress(path); err != nil {
		return nil, nil, err
	}
	object, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return nil, nil, err
	}
	section := object.Section(".modinfo")
	if section == nil {
		return nil, nil, errors.New("no .modinfo section")
	}
	info, err := section.Data()
	for field := range strings.SplitSeq(string(info), "\x00") {
		if list, ok := strings.CutPrefix(field, "depends="); ok {
			depends = strings.Split(moduleName(list), ",")
		}
	}
	return image, depends, err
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
// It is cached if it can be.
func moduleArchive(k Kernel) ([]byte, error) {
	cache, err := cacheDir()
	if err != nil || k.Modules == "" {
		return packModules(k)
	}
	key := sha256.New()
	fmt.Fprintln(key, k, neededModules)
	// Installing modules runs depmod, which touches their folder.
	for _, path := range []string{k.Image, k.Modules} {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		fmt.Fprintln(key, info.Size(), info.ModTime().UnixNano())
	}
	path := filepath.Join(cache, "modules", fmt.Sprintf("%x.cpio", key.Sum(nil)[:12]))
	if data, err := os.ReadFile(path); err == nil {
		return data, nil
	}
	data, err := packModules(k)
	if err == nil {
		_ = writeAtomically(path, data) // Without the cache, the next run is only slower.
	}
	return data, err
}

func packModules(k Kernel) ([]byte, error) {
	modules, err := resolveModules(k.Modules, strings.Fields(neededModules))
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	a := newArchive(&packed)
	for i, m := range modules {
		if err := a.addBytes(fmt.Sprintf("%s/%03d-%s.ko", modulesDir, i, m.name), m.image); err != nil {
			return nil, err
		}
	}
	err = a.Close()
	return packed.Bytes(), err
}

func writeAtomically(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
