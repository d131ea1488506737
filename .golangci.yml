version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam

  settings:
    # The import direction. Tests are free of it: a layer's tests may build a
    # cluster to run on.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files:
            - "${config-path}/seam/**"
            - "${config-path}/kernel/**"
            - "${config-path}/ipam/**"
            - "!$test"
          allow:
            # The core of ipam, which is internal to keep its bug switches out of the API.
            - github.com/netchurn/netchurn/internal/blocks
          deny:
            - pkg: github.com/netchurn/netchurn/internal
              desc: &leaves seam, kernel and ipam are leaves
            - pkg: github.com/netchurn/netchurn/sim
              desc: *leaves
        bindings:
          list-mode: lax
          files:
            - "${config-path}/internal/bpf/**"
            - "!$test"
          deny:
            - pkg: github.com/netchurn/netchurn/internal/datapath
              desc: &bindings the BPF bindings sit below the datapath
            - pkg: github.com/netchurn/netchurn/internal/wire
              desc: *bindings
        datapath:
          list-mode: lax
          files:
            - "${config-path}/internal/bpf/**"
            - "${config-path}/internal/datapath/**"
            - "${config-path}/internal/wire/**"
            - "!$test"
          deny:
            - pkg: github.com/netchurn/netchurn/internal/controlplane
              desc: the datapath sits below the control plane
        production:
          list-mode: lax
          files:
            - "${config-path}/internal/bpf/**"
            - "${config-path}/internal/datapath/**"
            - "${config-path}/internal/wire/**"
            - "${config-path}/internal/controlplane/**"
            - "!$test"
          deny:
            - pkg: github.com/netchurn/netchurn/sim
              desc: &production production-style code knows nothing of the simulator
            - pkg: github.com/netchurn/netchurn/internal/sim
              desc: *production
        core:
          list-mode: lax
          files:
            - "${config-path}/sim/*.go"
            - "${config-path}/internal/sim/**"
            - "!${config-path}/internal/sim/systems/**"
            - "!$test"
          deny:
            - pkg: github.com/netchurn/netchurn/internal/sim/systems
              desc: &core systems plug into the engine's core through package sim
            - pkg: github.com/netchurn/netchurn/internal/controlplane
              desc: *core
            - pkg: github.com/netchurn/netchurn/internal/datapath
              desc: *core
        top:
          list-mode: lax
          files:
            - "${config-path}/sim/**"
            - "${config-path}/internal/bpf/**"
            - "${config-path}/internal/datapath/**"
            - "${config-path}/internal/wire/**"
            - "${config-path}/internal/controlplane/**"
            - "${config-path}/internal/sim/**"
            - "!${config-path}/sim/simtest/**"
            - "!${config-path}/internal/sim/enginetest/**"
            - "!${config-path}/internal/sim/evidence/evidencetest/**"
            - "!$test"
          deny:
            - pkg: github.com/netchurn/netchurn/internal/cli
              desc: &top the command line and the test helpers sit on top
            - pkg: github.com/netchurn/netchurn/internal/testenv
              desc: *top
            - pkg: github.com/netchurn/netchurn/sim/simtest
              desc: *top

    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.Sleep$
          msg: wait for the event instead

    gocritic:
      disabled-checks:
        - ifElseChain

    misspell:
      ignore-rules: [ect] # ECN-capable transport

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: context-as-argument
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
          arguments: [disable-stuttering-check, disable-checks-on-methods]
        - name: increment-decrement
        - name: indent-error-flow
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration

    testifylint:
      disable:
        - float-compare
        - require-error

  exclusions:
    generated: lax
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*[cC]lose\(|\.Cleanup\(func\(\) \{.*Close\('
      - linters: [forbidigo]
        path-except: _test\.go$
      - linters: [unparam]
        path: _test\.go$
      # Only what is promised to users must be documented name by name.
      - linters: [revive]
        path: (^|/)(internal|examples|bpftests)/
        text: "^exported:"

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
