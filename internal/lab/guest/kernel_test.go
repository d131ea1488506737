package guest

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"
)

// image is as much of a bzImage as tells its release.
func image(release string) string {
	head := make([]byte, 0x300)
	copy(head[0x202:], "HdrS")
	binary.LittleEndian.PutUint16(head[0x20e:], 0x100)
	return string(head) + release + " (builder) #1\x00"
}

func TestFindExplainsABadImage(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"old": image("5.10.0-35-amd64"), "text": "hello", "empty": ""})
	for name, want := range map[string]string{
		"old":     "is Linux 5.10.0-35-amd64, and the oldest supported is 6.1",
		"text":    "not an x86 kernel image",
		"empty":   "not an x86 kernel image",
		"missing": "no such file",
		".":       "is a directory",
	} {
		_, err := Find(t.Context(), filepath.Join(dir, name), io.Discard)
		assert.ErrorContains(t, err, want)
		assert.ErrorAs(t, err, new(*PathError))
	}
}

const allModules = "virtio_console veth vrf cls_bpf esp4 esp6"

func install(t *testing.T, root, release, modules string) {
	t.Helper()
	files := map[string]string{"boot/vmlinuz-" + release: image(release)}
	for name := range strings.FieldsSeq(modules) {
		files["lib/modules/"+release+"/kernel/"+name+".ko.xz"] = ""
	}
	writeFiles(t, root, files)
}

// fakeTools puts shell scripts first in PATH, and returns their folder.
func fakeTools(t *testing.T, scripts map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755))
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

func TestAutoTakesAnOldInstalledKernelOnlyIfNoneCanBeFetched(t *testing.T) {
	cache, root := t.TempDir(), t.TempDir()
	install(t, root, "6.1.0", allModules)
	writeFiles(t, root, map[string]string{"etc/os-release": "ID=debian\nVERSION_CODENAME=bookworm\n"})
	tools := fakeTools(t, map[string]string{
		"apt-cache": "",
		"apt-get":   `[ -d "${0%/*}/package" ] || { echo no network >&2; exit 100; }; : >kernel.deb`,
		"dpkg-deb":  `cp -r "${0%/*}/package" root`,
	})
	var progress strings.Builder
	k, err := pick(t.Context(), cache, root, &progress)
	require.NoError(t, err)
	assert.Equal(t, "6.1.0", k.Release)
	assert.Regexp(t, "Linux 6.1.0, which lacks the features that need 6.6: .*no network", progress.String())

	install(t, tools+"/package", "6.12.0", allModules)
	progress.Reset()
	k, err = pick(t.Context(), cache, root, &progress)
	require.NoError(t, err)
	assert.Equal(t, "6.12.0", k.Release)
	assert.NotContains(t, progress.String(), "lacks")
}

func TestAutoPrefersTheCacheThenTheNewestCompleteKernel(t *testing.T) {
	cache, root := t.TempDir(), t.TempDir()
	install(t, root, "5.15.0", allModules)
	install(t, root, "6.14.0", "virtio_console veth")
	_, ok := findPresent(cache, root)
	assert.False(t, ok)

	install(t, root, "6.9.0", allModules)
	install(t, root, "6.12.0", allModules)
	k, _ := findPresent(cache, root)
	assert.Equal(t, Kernel{root + "/boot/vmlinuz-6.12.0", "6.12.0", root + "/lib/modules/6.12.0"}, k)

	writeFiles(t, cache, map[string]string{"kernels/6.8.0/boot/vmlinuz-6.8.0": image("6.8.0")})
	k, _ = findPresent(cache, root)
	assert.Equal(t, "6.8.0", k.Release)
}

func TestAutoFindsAnImageThatLiesOnlyAmongItsModules(t *testing.T) {
	const folder = "/usr/lib/modules/6.17.0"
	root := t.TempDir()
	writeFiles(t, root, map[string]string{
		folder + "/vmlinuz":         image("6.17.0"),
		folder + "/kernel/vrf.ko":   "",
		folder + "/modules.builtin": "a/virtio_console.ko\na/veth.ko\na/cls_bpf.ko\na/esp4.ko\na/esp6.ko\n",
	})
	installed, _ := findPresent(t.TempDir(), root)
	assert.Equal(t, Kernel{root + folder + "/vmlinuz", "6.17.0", root + folder}, installed)

	fakeTools(t, map[string]string{"apt-cache": "", "apt-get": ": >kernel.deb", "dpkg-deb": "cp -r '" + root + "' root"})
	cache := t.TempDir()
	fetched, err := fetch(t.Context(), "meta", cache, io.Discard)
	require.NoError(t, err)
	unpacked := cache + "/kernels/6.17.0" + folder
	assert.Equal(t, Kernel{unpacked + "/vmlinuz", "6.17.0", unpacked}, fetched)
}

func TestEmulationIsExplained(t *testing.T) {
	const capable = "flags\t\t: fpu svm lm\n"
	for want, files := range map[string]map[string]string{
		"neither vmx nor svm; for KVM":                     {"proc/cpuinfo": "flags\t\t: fpu svm_lock lm\n", "dev/kvm": ""},
		"there is no /dev/kvm; for KVM":                    {"proc/cpuinfo": capable},
		"/dev/kvm does not open (is a directory); for KVM": {"proc/cpuinfo": capable, "dev/kvm/file": ""},
	} {
		root := t.TempDir()
		writeFiles(t, root, files)
		assert.ErrorContains(t, checkKVM(root), want)
	}
	root := t.TempDir()
	writeFiles(t, root, map[string]string{"proc/cpuinfo": capable, "dev/kvm": ""})
	assert.NoError(t, checkKVM(root))
}

func TestPackageFor(t *testing.T) {
	for osRelease, want := range map[string]string{
		"ID=debian\nVERSION_CODENAME=bookworm\n":           "linux-image-6.12-cloud-amd64",
		"ID=debian\nVERSION_CODENAME=trixie\n":             "linux-image-cloud-amd64",
		"ID=ubuntu\nID_LIKE=debian\nUBUNTU_CODENAME=jammy": "linux-image-generic-hwe-22.04",
		"ID=pop\nID_LIKE=\"ubuntu debian\"\n":              "linux-image-generic",
	} {
		got, err := packageFor(osRelease)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := packageFor("ID=fedora\n")
	assert.ErrorContains(t, err, "--kernel PATH")
}

// The stand-ins for apt play a machine with stale package lists, and a kernel
// that comes in several packages.
func TestConcurrentFetchesUnpackOnce(t *testing.T) {
	cache := t.TempDir()
	tools := fakeTools(t, map[string]string{
		"apt-cache": `case "$*" in
			*" meta") printf 'meta\n  Depends: linux-image-6.8.0-1\n  Depends: linux-firmware\n' ;;
			*" linux-image-6.8.0-1") printf '  Depends: linux-modules-6.8.0-1\n  Conflicts: linux-image-6.7\n' ;;
			esac`,
		"apt-get": `case "$*" in
			download*) exit 100 ;;
			*download*) shift 5; for p; do : >"$p.deb"; done ;;
			esac`,
		"dpkg-deb": `mkdir -p root/boot; cp "${0%/*}/vmlinuz" root/boot/vmlinuz-6.8.0-1; echo "$2" >>"${0%/*}/unpacked"`,
	})
	writeFiles(t, tools, map[string]string{"vmlinuz": image("6.8.0-1")})

	var fetches sync.WaitGroup
	for range 3 {
		fetches.Go(func() {
			k, err := fetch(t.Context(), "meta", cache, io.Discard)
			assert.NoError(t, err)
			assert.Equal(t, cache+"/kernels/6.8.0-1/boot/vmlinuz-6.8.0-1", k.Image)
		})
	}
	fetches.Wait()
	unpacked, err := os.ReadFile(tools + "/unpacked")
	require.NoError(t, err)
	assert.Equal(t, "linux-image-6.8.0-1.deb\nlinux-modules-6.8.0-1.deb\nmeta.deb\n", string(unpacked))
	assert.NoDirExists(t, cache+"/partial")
}

// moduleImage is an ELF file whose one section is both .modinfo and the table of names.
func moduleImage(t *testing.T, depends string, aliases ...string) string {
	t.Helper()
	const headerSize, sectionSize = 64, 64
	info := "\x00.modinfo\x00depends=" + depends + "\x00"
	for _, alias := range aliases {
		info += "alias=" + alias + "\x00"
	}
	header := elf.Header64{Version: 1, Shoff: headerSize, Shentsize: sectionSize, Shnum: 2, Shstrndx: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	sections := []elf.Section64{{}, {Name: 1, Type: uint32(elf.SHT_STRTAB), Off: headerSize + 2*sectionSize, Size: uint64(len(info))}}
	var b bytes.Buffer
	require.NoError(t, errors.Join(binary.Write(&b, binary.LittleEndian, header), binary.Write(&b, binary.LittleEndian, sections)))
	return b.String() + info
}

func compressed[W io.WriteCloser](t *testing.T, content string, open func(io.Writer) (W, error)) string {
	t.Helper()
	var b strings.Builder
	w, err := open(&b)
	require.NoError(t, err)
	_, err = io.WriteString(w, content)
	require.NoError(t, errors.Join(err, w.Close()))
	return b.String()
}

func TestModulesComeDecompressedAfterTheirDependencies(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{
		"kernel/net/bridge.ko.xz": compressed(t, moduleImage(t, "stp,the-llc"), xz.NewWriter),
		"kernel/stp.ko.zst":       compressed(t, moduleImage(t, "the_llc"), func(w io.Writer) (*zstd.Encoder, error) { return zstd.NewWriter(w) }),
		"kernel/the-llc.ko.gz":    compressed(t, moduleImage(t, ""), func(w io.Writer) (*gzip.Writer, error) { return gzip.NewWriterLevel(w, 1) }),
		"kernel/veth.ko":          moduleImage(t, "built_in"),
		"kernel/unwanted.ko":      "not a module",
	})
	files, err := moduleFiles(dir)
	require.NoError(t, err)
	modules, err := resolveModules(files, []string{"bridge", "absent", "veth", "stp"})
	require.NoError(t, err)
	assert.Equal(t, []module{
		{"the_llc", []byte(moduleImage(t, ""))},
		{"stp", []byte(moduleImage(t, "the_llc"))},
		{"bridge", []byte(moduleImage(t, "stp,the-llc"))},
		{"veth", []byte(moduleImage(t, "built_in"))},
	}, modules)

	_, err = resolveModules(files, []string{"unwanted"})
	assert.ErrorContains(t, err, "unwanted.ko")
}

func TestTheModuleArchiveIsCachedUntilTheKernelChanges(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	writeFiles(t, dir, map[string]string{"vmlinuz": "1", "modules/kernel/veth.ko": moduleImage(t, "")})
	names := func() []string {
		packed, err := moduleArchive(Kernel{Image: dir + "/vmlinuz", Modules: dir + "/modules"})
		require.NoError(t, err)
		return archived(t, packed, modulesDir)
	}
	assert.Equal(t, []string{"000-veth.ko"}, names())
	writeFiles(t, dir, map[string]string{"modules/kernel/vrf.ko": moduleImage(t, "")})
	assert.Equal(t, []string{"000-veth.ko"}, names())
	writeFiles(t, dir, map[string]string{"vmlinuz": "22"})
	assert.Equal(t, []string{"000-veth.ko", "001-vrf.ko"}, names())
}

func TestTheCatalogFindsModulesByNameAndAlias(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	writeFiles(t, dir, map[string]string{
		"modules.builtin":             "kernel/net/af-packet.ko\n",
		"modules.builtin.modinfo":     "af_packet.license=GPL\x00af_packet.alias=net-pf-17\x00",
		"kernel/drivers/net/vxlan.ko": moduleImage(t, "udp_tunnel", "rtnl-link-vxlan"),
		"kernel/net/udp_tunnel.ko":    moduleImage(t, ""),
		"kernel/net/ppp.ko":           moduleImage(t, "", "char-major-108-*"),
		"kernel/net/broken.ko":        "not a module",
	})
	c, err := openCatalog(Kernel{Image: dir, Release: "6.12.0", Modules: dir})
	require.NoError(t, err)
	answer := func(name string, loaded ...string) string {
		reply := c.answer(moduleRequest{name, loaded})
		var names []string
		for _, m := range reply.Modules {
			names = append(names, m.Name)
		}
		return strings.Join(names, " ") + reply.Problem
	}
	assert.Equal(t, "udp_tunnel vxlan", answer("rtnl-link-vxlan"))
	assert.Equal(t, "vxlan", answer("vxlan", "udp_tunnel"))
	assert.Equal(t, "udp_tunnel", answer("udp-tunnel"))
	assert.Equal(t, "ppp", answer("char-major-108-0"))
	assert.Empty(t, answer("net-pf-17"))
	assert.Empty(t, answer("af_packet"))
	assert.Equal(t, "Linux 6.12.0 has no module rtnl-link-geneve", answer("rtnl-link-geneve"))
	assert.Contains(t, answer("broken"), "broken.ko")
}
