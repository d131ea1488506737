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
    # cluster to run on. A pkg also stands for the packages below it.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files:
            - "${config-path}/{seam,kernel,ipam}/**"
            - "!$test"
          # internal/blocks is the core of ipam, with the bug switches that its API hides.
          allow: [github.com/netchurn/netchurn/seam, github.com/netchurn/netchurn/kernel, github.com/netchurn/netchurn/internal/blocks]
          deny:
            - {pkg: github.com/netchurn/netchurn/, desc: the public leaves import only each other}
        bpf:
          list-mode: lax
          files:
            - "${config-path}/bpf/**"
            - "!$test"
          deny:
            - {pkg: github.com/netchurn/netchurn/datapath, desc: bpf sits below the datapath}
        datapath:
          list-mode: lax
          files:
            - "${config-path}/{bpf,datapath}/**"
            - "!$test"
          deny:
            - {pkg: github.com/netchurn/netchurn/controlplane, desc: the datapath sits below the control plane}
        production:
          list-mode: lax
          files:
            - "${config-path}/{bpf,datapath,controlplane/internal,internal/lab}/**"
            - "!${config-path}/controlplane/internal/kit/**"
            - "!$test"
          deny:
            - {pkg: github.com/netchurn/netchurn/sim, desc: this code knows nothing of the simulator}
        systems:
          list-mode: lax
          files:
            - "${config-path}/controlplane/**"
            - "!$test"
          deny:
            - {pkg: github.com/netchurn/netchurn/internal/lab, desc: a built-in system uses only what an outsider can}
        judges:
          list-mode: lax
          files:
            - "${config-path}/sim/internal/{oracle,world,result,report}/**"
            - "!$test"
          deny:
            - {pkg: github.com/netchurn/netchurn/sim/internal/backend, desc: &judges what judges or reports a run knows nothing of how it is played}
            - {pkg: github.com/netchurn/netchurn/sim/internal/runner, desc: *judges}
        backend:
          list-mode: lax
          files:
            - "${config-path}/sim/internal/backend/**"
            - "!$test"
          deny:
            - {pkg: github.com/netchurn/netchurn/sim/internal/runner, desc: &backend a back end sits below the runner and the oracle}
            - {pkg: github.com/netchurn/netchurn/sim/internal/oracle, desc: *backend}
        explorer:
          list-mode: lax
          files:
            - "${config-path}/sim/internal/{explore,player}/**"
            - "!$test"
          deny:
            - {pkg: github.com/netchurn/netchurn/sim/internal/runner, desc: &explorer the explorer plays scenarios only through package player}
            - {pkg: github.com/netchurn/netchurn/sim/internal/backend, desc: *explorer}
            - {pkg: github.com/netchurn/netchurn/sim/internal/world, desc: *explorer}
            - {pkg: github.com/netchurn/netchurn/internal/lab, desc: *explorer}
        core:
          list-mode: lax
          files:
            - "${config-path}/sim/*.go"
            - "${config-path}/sim/internal/**"
            - "!${config-path}/sim/internal/systems/**"
            - "!$test"
          # wire holds only gopacket layers, among them the SRH that scenarios inject.
          allow: [github.com/netchurn/netchurn/datapath/wire]
          deny:
            - {pkg: github.com/netchurn/netchurn/sim/internal/systems, desc: &core systems plug into the core through package sim}
            - {pkg: github.com/netchurn/netchurn/controlplane, desc: *core}
            - {pkg: github.com/netchurn/netchurn/datapath, desc: *core}
        top:
          list-mode: lax
          files:
            - "${config-path}/**"
            - "!${config-path}/{cmd,examples,sim/cli}/**"
            - "!${config-path}/**/*test/*.go"
            - "!${config-path}/bpftests/**"
            - "!$test"
          deny:
            - {pkg: github.com/netchurn/netchurn/sim/cli, desc: &top front ends and test helpers sit on top}
            - {pkg: github.com/netchurn/netchurn/sim/simtest, desc: *top}
            - {pkg: github.com/netchurn/netchurn/sim/enginetest, desc: *top}
            - {pkg: github.com/netchurn/netchurn/internal/lab/cluster/clustertest, desc: *top}
            - {pkg: github.com/netchurn/netchurn/internal/testenv, desc: *top}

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
