SHELL := bash
.SHELLFLAGS := -o pipefail -c

# Flags for go test, and for netchurn run.
TESTFLAGS ?=
RUNFLAGS ?=

AS_ROOT := '$(CURDIR)/scripts/as-root'
IN_GUEST := '$(CURDIR)/bin/netchurn' guest --
EXAMPLES := $(patsubst %/go.mod,%,$(wildcard examples/*/go.mod))

.PHONY: build run test test-host test-guest test-examples bench lint generate qemu root
.NOTPARALLEL:

build:
	go build -o bin/netchurn ./cmd/netchurn

run: build
	$(AS_ROOT) bin/netchurn run $(RUNFLAGS) scenarios

test: test-host test-guest test-examples

test-host test-guest test-examples bench: export NETCHURN_NO_SKIP := 1

test-host: qemu root
	go test -count=1 -exec "$(AS_ROOT)" -skip '^TestGuest' $(TESTFLAGS) ./...

test-guest: qemu build
	scripts/packages-with TestGuest | \
		xargs -r go test -count=1 -exec "$(IN_GUEST)" -run '^TestGuest' $(TESTFLAGS)

test-examples: root
	for module in $(EXAMPLES); do \
		go -C $$module test -count=1 -exec "$(AS_ROOT)" $(TESTFLAGS) ./... || exit; done

bench: qemu root build
	go test -exec "$(AS_ROOT)" -run '^$$' -bench . -skip '^BenchmarkGuest' $(TESTFLAGS) ./...
	scripts/packages-with BenchmarkGuest | \
		xargs -r go test -exec "$(IN_GUEST)" -run '^$$' -bench '^BenchmarkGuest' $(TESTFLAGS)

lint:
	for module in . $(EXAMPLES); do \
		(cd $$module && go vet ./... && golangci-lint run -c '$(CURDIR)/.golangci.yml' ./...) || exit; done

# The only target that needs clang.
generate:
	go generate ./bpf/...

qemu:
	@scripts/install-qemu

# Asks for the password once, before several tests ask at the same time.
root:
	@$(AS_ROOT) true
