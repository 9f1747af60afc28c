# A small stand-in for the Restate operator's CRD, with the fields that this example uses.
# The operator's own restateclusters.yaml works in its place.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: restateclusters.restate.dev
spec:
  group: restate.dev
  scope: Cluster
  names: {kind: RestateCluster, plural: restateclusters}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          description: A set of Restate servers.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [compute, storage]
              properties:
                cluster:
                  type: object
                  properties:
                    autoProvision: {type: boolean, default: false, description: Initialise the cluster once its pods run.}
                compute:
                  description: What the servers run, and how many there are.
                  type: object
                  required: [image]
                  properties:
                    image: {type: string}
                    replicas: {type: integer, format: int32}
                    env:
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string}
                          value: {type: string}
                    resources:
                      type: object
                      properties:
                        limits: {type: object, additionalProperties: {type: string}}
                        requests: {type: object, additionalProperties: {type: string}}
                storage:
                  type: object
                  required: [storageRequestBytes]
                  properties:
                    storageRequestBytes: {type: integer, format: int64, minimum: 1, description: The size of each server's volume.}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
