# The Flux Operator (flux-framework/flux-operator).
version: 1
rules:
- group: flux-framework.org
  kinds: [MiniCluster]
  # Its conditions only say that the Job was created. JobFinished never becomes True.
  readiness:
    follows: {apiVersion: batch/v1, kind: Job}
    # An interactive cluster runs until it is deleted.
    ready: self.spec.interactive && followed.status.ready >= self.spec.size
    deletedOnFinish: self.spec.cleanup
  # The operator logs these and then ignores the object.
  checks:
  - name: minicluster-size
    field: spec.size
    rule: self.?spec.?size.orValue(1) != 0
    message: the operator ignores a MiniCluster of size 0
  - name: minicluster-size
    each: spec.maxSize
    rule: item == 0 || item >= self.spec.?size.orValue(1)
    message: the operator ignores a MiniCluster whose maxSize is below its size
  - name: minicluster-size
    each: spec.minSize
    rule: item <= self.spec.?size.orValue(1)
    message: the operator ignores a MiniCluster whose minSize is above its size
  - name: minicluster-backoff
    each: spec.backoffLimit
    rule: item >= 0
    message: the operator ignores a MiniCluster with a negative backoffLimit
  - name: minicluster-service
    each: spec.services[*]
    field: name
    rule: item.?name.orValue('') != ''
    message: the operator ignores a MiniCluster with a service that has no name
  - name: minicluster-service
    each: spec.services[*].commands[*]
    rule: "!(key in ['pre', 'brokerPre', 'workerPre']) || item == ''"
    message: the operator ignores a MiniCluster with a service that has pre, brokerPre or workerPre commands
  - name: minicluster-bursting
    each: spec.flux.bursting
    field: hostlist
    rule: item.?hostlist.orValue('') == '' || size(item.?clusters.orValue([])) == 0
    message: the operator ignores a MiniCluster with both a hostlist and bursting clusters
  - name: minicluster-container
    each: spec.containers[*]
    field: launcher
    rule: "!(item.?launcher.orValue(false) && item.?batch.orValue(false))"
    message: the operator ignores a MiniCluster with a container that is both launcher and batch
  - name: minicluster-container
    each: spec.containers
    rule: size(item) == 1 || item.exists_one(c, c.?runFlux.orValue(false))
    message: the operator ignores a MiniCluster unless exactly one of its containers has runFlux
  - name: minicluster-container
    each: spec.containers[*]
    field: name
    rule: size(self.spec.containers) == 1 || item.?runFlux.orValue(false) || item.?name.orValue('') != ''
    message: the operator ignores a MiniCluster with a sidecar container that has no name

- group: flux-framework.org
  kinds: [MiniCluster]
  versions: [v1alpha1]
  checks:
  - name: minicluster-password
    each: spec.users[*].password
    rule: size(bytes(item)) <= 8
    message: the operator ignores a MiniCluster with a password of more than 8 characters
    secret: true
  - name: minicluster-container
    each: spec.containers[*]
    field: commands
    rule: >-
      size(self.spec.containers) == 1 || item.?runFlux.orValue(false) || item.?command.orValue('') != '' ||
      ['init', 'pre', 'brokerPre', 'workerPre', 'post'].all(name, item.?commands[?name].orValue('') == '')
    message: the operator ignores a MiniCluster with a sidecar container that has commands and no command
  - name: minicluster-volume
    each: spec.containers[*].volumes[*]
    rule: key in self.spec.?volumes.orValue({})
    message: the operator ignores a MiniCluster that mounts a volume missing from spec.volumes
  - name: minicluster-volume
    each: spec.volumes[*]
    field: secret
    rule: item.?storageClass.orValue('hostpath') == 'hostpath' || item.?secret.orValue('') != ''
    message: the operator ignores a MiniCluster with a volume that is not hostpath and has no secret
  - &claim
    name: minicluster-volume
    each: spec.containers[*].existingVolumes[*]
    rule: >-
      item.?secretName.orValue('') != '' || item.?configMapName.orValue('') != '' ||
      (item.?claimName.orValue('') == '') == (item.?path.orValue('') == '')
    message: the operator ignores a MiniCluster with an existing volume that has only one of claimName and path
  - <<: *claim
    each: spec.services[*].existingVolumes[*]

- group: flux-framework.org
  kinds: [MiniCluster]
  versions: [v1alpha2]
  checks:
  - name: minicluster-container
    each: spec.containers[*]
    field: commands.script
    rule: >-
      item.?commands.?script.orValue('') == '' || item.?command.orValue('') == '' ||
      size(self.spec.containers) > 1 && !item.?runFlux.orValue(false)
    message: the operator ignores a MiniCluster whose Flux container has both a script and a command
  - &path
    name: minicluster-volume
    each: spec.containers[*].volumes[*]
    field: path
    rule: >-
      ['secretName', 'configMapName', 'path'].exists(name, item[?name].orValue('') != '') ||
      ['claimName', 'hostPath'].all(name, item[?name].orValue('') == '')
    message: the operator ignores a MiniCluster with a claim or host volume that has no path
  - <<: *path
    each: spec.services[*].volumes[*]
