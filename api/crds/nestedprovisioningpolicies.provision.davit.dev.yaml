apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nestedprovisioningpolicies.provision.davit.dev
spec:
  group: provision.davit.dev
  scope: Namespaced
  names:
    kind: NestedProvisioningPolicy
    listKind: NestedProvisioningPolicyList
    plural: nestedprovisioningpolicies
    singular: nestedprovisioningpolicy
    categories: [provision]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: The limits and switches for every deployment in the namespace.
          required: [spec]
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                max_nesting_depth:
                  type: integer
                  description: The most levels of VMs below a host.
                  minimum: 0
                  maximum: 1000000
                  default: 3
                max_vms_per_parent:
                  type: integer
                  description: The most VMs directly on one parent.
                  minimum: 0
                  maximum: 1000000
                  default: 10
                max_containers_per_vm:
                  type: integer
                  description: The most containers on one parent, replicas counted.
                  minimum: 0
                  maximum: 1000000
                  default: 50
                max_cpu_per_vm:
                  type: integer
                  description: The most virtual CPUs of a VM.
                  minimum: 1
                  maximum: 1000000
                  default: 16
                max_memory_per_vm:
                  type: integer
                  description: The most memory of a VM, in MiB.
                  minimum: 1
                  maximum: 100000000
                  default: 32768
                max_disk_per_vm:
                  type: integer
                  description: The most GiB of a VM's root and extra disks together.
                  minimum: 1
                  maximum: 1000000
                  default: 500
                default_network_type:
                  type: string
                  description: The type of a network that names none.
                  default: bridge
                enable_ipv6:
                  type: boolean
                  description: Networks may have IPv6 subnets.
                  default: false
                enable_vlan_tagging:
                  type: boolean
                  description: Networks may be of type vlan.
                  default: false
                default_volume_type:
                  type: string
                  description: The type of a volume that names none.
                  default: local
                snapshot_retention_days:
                  type: integer
                  description: The days to keep a snapshot that was written without retention_days.
                  minimum: 0
                  maximum: 36500
                  default: 30
                enable_security_hardening:
                  type: boolean
                  description: Containers gain no privileges and have fewer capabilities; VMs take no passwords.
                  default: true
                enable_network_isolation:
                  type: boolean
                  description: Networks cannot reach each other unless a rule allows it.
                  default: true
                require_auth_between_tiers:
                  type: boolean
                  description: Networks span parents only through WireGuard.
                  default: false
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
              x-kubernetes-preserve-unknown-fields: true
