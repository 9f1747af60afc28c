# A few fields of the Flux operator's MiniCluster, enough for this example.
# For a real cluster, replace this file with the operator's own CRD.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: miniclusters.flux-framework.org
spec:
  group: flux-framework.org
  scope: Namespaced
  names: {kind: MiniCluster, plural: miniclusters}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [containers]
              properties:
                size: {type: integer, format: int32, default: 1, description: How many pods run Flux.}
                volumes:
                  type: object
                  description: Volumes that containers may mount, by name.
                  additionalProperties:
                    type: object
                    required: [path]
                    properties:
                      path: {type: string}
                      storageClass: {type: string}
                containers:
                  type: array
                  items:
                    type: object
                    properties:
                      image: {type: string}
                      command: {type: string}
                      ports:
                        type: array
                        items: {type: integer, format: int32}
                      resources:
                        type: object
                        properties:
                          limits:
                            type: object
                            additionalProperties: {x-kubernetes-int-or-string: true}
                      volumes:
                        type: object
                        additionalProperties:
                          type: object
                          required: [path]
                          properties:
                            path: {type: string}
                            readOnly: {type: boolean}
