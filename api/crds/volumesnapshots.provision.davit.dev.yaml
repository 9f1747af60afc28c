apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumesnapshots.provision.davit.dev
spec:
  group: provision.davit.dev
  scope: Namespaced
  names:
    kind: VolumeSnapshot
    listKind: VolumeSnapshotList
    plural: volumesnapshots
    singular: volumesnapshot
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
          description: A snapshot of a volume.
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
              required: [name, volume_name]
              properties:
                name:
                  type: string
                  description: 'The name of the snapshot: letters, digits, hyphens and underscores.'
                volume_name:
                  type: string
                  description: The volume.
                deployment:
                  type: string
                  description: The MultiTierDeployment, where several have a volume of that name.
                created_at:
                  type: string
                  description: When an existing snapshot was taken, in RFC 3339. Give all or none of created_at, size_gb and checksum.
                size_gb:
                  type: number
                  description: The size of an existing snapshot in GiB.
                  minimum: 0
                checksum:
                  type: string
                  description: The checksum of an existing snapshot, as in sha256:HEX.
                description:
                  type: string
                  description: A note for people.
                retention_days:
                  type: integer
                  description: The days to keep it.
                  minimum: 0
                  maximum: 36500
                  default: 30
                auto_delete:
                  type: boolean
                  description: Remove it once it is older than retention_days.
                  default: true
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
