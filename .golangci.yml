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
      # Imports run one way: cmd -> hub -> spoke -> pkg.
      rules:
        pkg-is-pure:
          files: ["${base-path}/pkg/**", "!$test", "!${base-path}/pkg/internal/seeded/**"]
          deny:
            - { pkg: github.com/spokewatch/spokewatch/hub, desc: pkg imports nothing above it }
            - { pkg: github.com/spokewatch/spokewatch/spoke, desc: pkg imports nothing above it }
            - { pkg: k8s.io/client-go, desc: pkg has no client }
            - { pkg: sigs.k8s.io/controller-runtime, desc: pkg has no client }
            - { pkg: net/http, desc: pkg does no I/O }
            - { pkg: os, desc: pkg does no I/O }
        spoke-knows-no-hub:
          files: ["${base-path}/spoke/**"]
          deny:
            - { pkg: github.com/spokewatch/spokewatch/hub, desc: spoke imports nothing above it }
            - { pkg: github.com/openshift/hive, desc: spoke knows nothing of Hive }
        hub-needs-no-webhook:
          files: ["${base-path}/hub/**"]
          deny:
            - { pkg: github.com/spokewatch/spokewatch/spoke/webhook, desc: the hub agent runs without the webhook }
            - { pkg: github.com/spokewatch/spokewatch/spoke/account, desc: the hub agent never writes to a spoke }
        only-one-package-knows-hive:
          files: ["${base-path}/hub/**", "!${base-path}/hub/internal/hive/**"]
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
