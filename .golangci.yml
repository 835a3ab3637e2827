version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run one way: cmd -> hub -> internal/observe -> pkg, and cmd -> spoke -> pkg.
      rules:
        pkg-is-pure:
          files: ["${base-path}/pkg/**", "${base-path}/internal/release/**", "${base-path}/internal/text/**", "!$test"]
          deny:
            - { pkg: github.com/spokewatch/spokewatch/hub, desc: pkg imports nothing above it }
            - { pkg: github.com/spokewatch/spokewatch/spoke, desc: pkg imports nothing above it }
            - { pkg: github.com/spokewatch/spokewatch/internal/observe, desc: pkg imports nothing above it }
            - { pkg: k8s.io/client-go, desc: pkg has no client }
            - { pkg: sigs.k8s.io/controller-runtime, desc: pkg has no client }
            - { pkg: net/http, desc: pkg does no I/O }
            - { pkg: os, desc: pkg does no I/O }
        spoke-knows-no-hub:
          files: ["${base-path}/spoke/**"]
          deny:
            - { pkg: github.com/spokewatch/spokewatch/hub, desc: spoke imports nothing above it }
            - { pkg: github.com/openshift/hive, desc: spoke knows nothing of Hive }
        observe-knows-no-hub:
          files: ["${base-path}/internal/observe/**"]
          deny:
            - { pkg: github.com/spokewatch/spokewatch/hub, desc: observe imports nothing above it }
            - { pkg: github.com/openshift/hive, desc: observe knows nothing of Hive }
        hub-needs-no-webhook:
          files: ["${base-path}/hub/**", "${base-path}/internal/observe/**"]
          deny:
            - { pkg: github.com/spokewatch/spokewatch/spoke/webhook, desc: the hub agent runs without the webhook }
            - { pkg: github.com/spokewatch/spokewatch/spoke/account, desc: the hub agent never writes to a spoke }
        # The watchdog runs apart from the agent, and names only the resource that it lists.
        only-one-package-knows-hive:
          files: ["${base-path}/hub/**", "!${base-path}/hub/internal/hive/**", "!${base-path}/hub/watchdog/**"]
          deny:
            - { pkg: github.com/openshift/hive, desc: Hive's types stay in hub/internal/hive }
        deciding-is-pure:
          files: ["${base-path}/hub/internal/decide/**"]
          deny:
            - { pkg: k8s.io/client-go, desc: decide has no client }
            - { pkg: sigs.k8s.io/controller-runtime, desc: decide has no client }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/spokewatch/spokewatch]
