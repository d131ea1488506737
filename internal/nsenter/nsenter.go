// Package nsenter runs a function inside a network namespace, and then puts the
// thread back where it was.
//
// A simulated process is a coroutine, and the Go runtime refuses to switch to or
// from one whose thread is locked differently than when it was made. Each call
// here locks, enters, leaves and unlocks before it returns, so it is safe in a
// coroutine as long as the function does not yield.
package nsenter

import (
	"fmt"
	"os"
	"runtime"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// Current opens the namespace of the calling thread.
func Current() (netns.NsHandle, error) {
	// netns.Get goes by process ID, which fails if /proc is another PID namespace's.
	ns, err := netns.GetFromPath("/proc/thread-self/ns/net")
	if err != nil {
		return ns, fmt.Errorf("open a namespace: %w", err)
	}
	return ns, nil
}

// Do calls f on a thread that is in target. Calls may be nested.
func Do(target netns.NsHandle, f func() error) error {
	return withCurrent(func(origin netns.NsHandle) error { return DoFrom(origin, target, f) })
}

// DoFrom is Do for a caller that knows the thread to be in origin, which saves
// opening that namespace.
func DoFrom(origin, target netns.NsHandle, f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := netns.Set(target); err != nil {
		return fmt.Errorf("enter a namespace: %w", err)
	}
	defer restore(origin)
	return f()
}

// DoInNew makes a namespace and calls f in it. The handle is f's to close.
func DoInNew(f func(netns.NsHandle) error) error {
	return withCurrent(func(origin netns.NsHandle) error {
		// This is netns.New, but with Current in place of netns.Get.
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("make a namespace: %w", os.NewSyscallError("unshare", err))
		}
		defer restore(origin)
		created, err := Current()
		if err != nil {
			return err
		}
		return f(created)
	})
}

// withCurrent calls f on a locked thread, with that thread's namespace.
func withCurrent(f func(origin netns.NsHandle) error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	origin, err := Current()
	if err != nil {
		return err
	}
	defer origin.Close()
	return f(origin)
}

// restore panics if it fails, since other goroutines would go on to use the
// thread in the wrong namespace.
func restore(origin netns.NsHandle) {
	if err := netns.Set(origin); err != nil {
		panic(fmt.Errorf("leave a namespace: %w", err))
	}
}
