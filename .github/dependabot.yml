version: 2
updates:
  - package-ecosystem: gomod
    directories: [/, /build/image]
    schedule:
      interval: weekly
    groups:
      # These build only at matching versions.
      kubernetes:
        patterns: [k8s.io/*, sigs.k8s.io/*, github.com/openshift/*, open-cluster-management.io/*]
      others:
        patterns: ["*"]
    ignore:
      # Its newest tag is retracted, so its version is chosen by hand.
      - dependency-name: github.com/openshift/api
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: weekly
    groups:
      actions:
        patterns: ["*"]
  - package-ecosystem: docker
    directory: /
    schedule:
      interval: weekly
