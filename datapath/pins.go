package datapath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cilium/ebpf"
)

// layoutSuffix ends the name of the symbolic link that lies beside each pin, and
// whose text is the map's layout digest. A BPF file system holds no plain files.
const layoutSuffix = "-layout"

// preparePins removes the pinned maps that the programs cannot use, so that
// loading makes them anew, empty, for the control plane to refill.
func preparePins(dir string, spec *ebpf.CollectionSpec, layouts map[string]string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, layout := range layouts {
		if err := preparePin(filepath.Join(dir, name), spec.Maps[name], layout); err != nil {
			return fmt.Errorf("prepare the pin of %s: %w", name, err)
		}
	}
	return nil
}

func preparePin(path string, spec *ebpf.MapSpec, layout string) error {
	if pinned, _ := os.Readlink(path + layoutSuffix); pinned == layout && fits(path, spec) {
		return nil
	}
	for _, stale := range []string{path, path + layoutSuffix} {
		if err := os.Remove(stale); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.Symlink(layout, path+layoutSuffix)
}

func fits(path string, spec *ebpf.MapSpec) bool {
	m, err := ebpf.LoadPinnedMap(path, nil)
	if err != nil {
		return false
	}
	defer m.Close()
	return spec.Compatible(m) == nil
}
