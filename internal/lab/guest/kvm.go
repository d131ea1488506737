package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// checkKVM returns why the machine whose files are under root has to emulate its
// guests, with the remedy, or nil.
func checkKVM(root string) error {
	// Some micro-VMs have a /dev/kvm that cannot run a stock kernel, so the CPU is asked too.
	cpu, _ := os.ReadFile(filepath.Join(root, "proc/cpuinfo"))
	if !regexp.MustCompile(`(?m)^flags\s*:.* (vmx|svm)( |$)`).Match(cpu) {
		return errors.New("the CPU shows neither vmx nor svm; for KVM, turn on virtualization in the firmware or, in a VM, nested virtualization")
	}
	device, err := os.OpenFile(filepath.Join(root, "dev/kvm"), os.O_RDWR, 0)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("there is no /dev/kvm; for KVM, load the module kvm_intel or kvm_amd, or give the container --device /dev/kvm")
	case err != nil:
		return fmt.Errorf("/dev/kvm does not open (%w); for KVM, join its group with 'sudo usermod -aG kvm $USER' and log in again", errors.Unwrap(err))
	}
	return device.Close()
}
