# The server's own rights. None of them is lent to an XOS record.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-serve
rules:
  - apiGroups: [xos.davit.dev]
    resources: ["*"]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [provision.davit.dev]
    resources: ["*"]
    verbs: [get, list, watch, create, update, patch, delete]
  # What is done for a record is done as this account of the record's namespace.
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [davit-sync]
    verbs: [impersonate]
  # To try refused records again as soon as they are granted something.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, clusterrolebindings]
    verbs: [list, watch]
  # The pull step.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # Provisioning: the Secrets that Hosts name, and each deployment's key.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch]
  # To let a record go whose grant went with its namespace.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # What the server installs when it starts.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [davit-system]
    verbs: [patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create, patch]
    resourceNames:
      - containers.provision.davit.dev
      - firewalls.provision.davit.dev
      - hosts.provision.davit.dev
      - multitierdeployments.provision.davit.dev
      - nestedprovisioningpolicies.provision.davit.dev
      - networkpolicies.provision.davit.dev
      - networks.provision.davit.dev
      - virtualmachines.provision.davit.dev
      - volumes.provision.davit.dev
      - volumesnapshots.provision.davit.dev
      - images.xos.davit.dev
      - kubernetesconfigmaps.xos.davit.dev
      - kubernetesconfigvolumemounts.xos.davit.dev
      - kubernetesresourceinstances.xos.davit.dev
      - kubernetessecrets.xos.davit.dev
      - kubernetessecretvolumemounts.xos.davit.dev
      - kubernetesserviceinstances.xos.davit.dev
      - kubernetesservices.xos.davit.dev
      - principals.xos.davit.dev
      - serviceports.xos.davit.dev
      - services.xos.davit.dev
      - slices.xos.davit.dev
      - trustdomains.xos.davit.dev
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit-serve
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: davit-serve}
subjects:
  - {kind: ServiceAccount, namespace: davit-system, name: davit-serve}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: davit-serve
  namespace: davit-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  # The key that tells instances' pods from others.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create]
  # The journal of pod events.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, create, deletecollection]
  # A change of leader, and a gap in pod events.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: davit-serve
  namespace: davit-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: davit-serve}
subjects:
  - {kind: ServiceAccount, namespace: davit-system, name: davit-serve}
