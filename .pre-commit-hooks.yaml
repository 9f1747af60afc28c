- &check
  id: davit-check
  name: davit check
  description: The Kubernetes API server's verdict on changed manifests, and on the kustomizations that use them.
  entry: davit check
  language: golang
  types: [yaml]
  require_serial: true
- <<: *check
  id: davit-check-installed
  language: system
