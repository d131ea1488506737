SHELL := bash
.SHELLFLAGS := -o pipefail -c

# Flags for go test, and for netchurn run.
TESTFLAGS ?=
RUNFLAGS ?=

AS_ROOT := '$(CURDIR)/scripts/as-root'
IN_GUEST := '$(CURDIR)/bin/netchurn' guest --
EXAMPLES := $(patsubst %/go.mod,%,$(wildcard examples/*/go.mod))

.PHONY: build run test test-host test-guest test-examples test-oldest bench lint check-api record-release generate tools packages qemu root
.NOTPARALLEL:

build:
	go build -o bin/netchurn ./cmd/netchurn

run: build
	$(AS_ROOT) bin/netchurn run $(RUNFLAGS) scenarios

test: test-host test-guest test-examples

test-host test-guest test-examples test-oldest bench: export NETCHURN_NO_SKIP := 1
# scripts/install-test-tools links the browser here.
test-host: export PATH := $(CURDIR)/bin/tools:$(PATH)

test-host: tools root
	go test -count=1 -exec "$(AS_ROOT)" -skip '^TestGuest' $(TESTFLAGS) ./...

test-guest: packages build
	scripts/packages-with TestGuest | \
		xargs -r go test -count=1 -exec "$(IN_GUEST)" -run '^TestGuest' $(TESTFLAGS)

test-examples: qemu root
	for module in $(EXAMPLES); do \
		go -C $$module test -count=1 -exec "$(AS_ROOT)" $(TESTFLAGS) ./... || exit; done
	scripts/release example $(TESTFLAGS)

# Debian 12's own kernel lacks some features, so the script judges the skips.
test-oldest: packages build
	kernel=$$(scripts/oldest-kernel) && \
	scripts/packages-with TestAnyKernel | \
		xargs -r go test -count=1 -exec "'$(CURDIR)/bin/netchurn' guest --kernel '$$kernel' --" -run '^TestAnyKernel' $(TESTFLAGS) && \
	scripts/run-on-oldest-kernel "$$kernel"

bench: qemu root build
	go test -exec "$(AS_ROOT)" -run '^$$' -bench . -skip '^BenchmarkGuest' $(TESTFLAGS) ./...
	scripts/packages-with BenchmarkGuest | \
		xargs -r go test -exec "$(IN_GUEST)" -run '^$$' -bench '^BenchmarkGuest' $(TESTFLAGS)

lint:
	for module in . $(EXAMPLES); do \
		(cd $$module && go vet ./... && golangci-lint run -c '$(CURDIR)/.golangci.yml' ./...) || exit; done

check-api:
	scripts/release api

# At a release: make record-release REF=v1.2.3
record-release:
	scripts/release record $(REF)

# The only target that needs clang.
generate:
	go generate ./bpf/...
	go -C examples/decap generate

# The first build of the real agents and their API server takes several minutes.
tools: packages build
	@bin/netchurn tools

packages:
	@scripts/install-test-tools

qemu:
	@scripts/install-test-tools qemu

# Asks for the password once, before several tests ask at the same time.
root:
	@$(AS_ROOT) true
