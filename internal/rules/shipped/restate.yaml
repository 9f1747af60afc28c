# The Restate operator (restatedev/restate-operator).
version: 1
rules:
- group: restate.dev
  kinds: [RestateCluster]
  # Ready has no observedGeneration, and the operator does not check that the
  # pods are of the new revision. Its StatefulSet tells both.
  readiness:
    staleAfterUpdate: true
    follows: {apiVersion: apps/v1, kind: StatefulSet, namespace: self.metadata.name, name: "'restate'", optional: true}
    degraded: conditions.Ready.reason == 'FailedReconcile'
    progressing: >-
      conditions.Ready.status != 'True' || followed != null && (
        followed.spec.replicas != self.spec.compute.?replicas.orValue(1) ||
        followed.spec.template.spec.containers.exists(c, c.name == 'restate' && c.image != self.spec.compute.image))
    message: >-
      conditions.Ready.status == 'True' ? 'the operator has not updated its StatefulSet yet' :
      conditions.Ready.?reason.orValue('not ready') + ': ' + conditions.Ready.?message.orValue('')
  # The CRD states these in comments only.
  checks:
  - name: restate-storage
    onUpdate: true
    each: spec.storage.storageRequestBytes
    rule: item >= oldSelf.?spec.?storage.?storageRequestBytes.orValue(0)
    message: a RestateCluster's storage can grow but not shrink
  - name: restate-storage
    onUpdate: true
    each: spec.storage
    field: storageClassName
    rule: item.?storageClassName == oldSelf.?spec.?storage.?storageClassName
    message: a RestateCluster's storage class cannot be changed
