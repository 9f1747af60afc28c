apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.test.example.com}
spec:
  group: test.example.com
  scope: Namespaced
  names: {kind: Kiln, plural: kilns}
  versions:
    - {name: v1alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
    - {name: v1beta1, served: true, storage: false, deprecated: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.burners, statusReplicasPath: .status.burners}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          x-kubernetes-validations:
            - {rule: "self.metadata.name != 'forbidden'", message: that name is taken}
          properties:
            status:
              type: object
              properties: {burners: {type: integer}}
            spec:
              type: object
              required: [fuel]
              x-kubernetes-validations:
                - {rule: "self.low <= self.high", message: low must not exceed high, fieldPath: .low}
              properties:
                fuel:
                  type: string
                  enum: [gas, wood]
                  default: gas
                  x-kubernetes-validations: [{rule: self == oldSelf, message: the fuel cannot change}]
                firings:
                  type: integer
                  x-kubernetes-validations: [{rule: "oldSelf.hasValue() ? self >= oldSelf.value() : self < 2", optionalOldSelf: true}]
                low: {type: integer, default: 0, minimum: 0}
                high: {type: integer, default: 1300, format: int32}
                burners: {type: integer}
                ratio: {type: number, maximum: 1, nullable: true}
                since: {type: string, format: date-time}
                owner: {type: string, pattern: "^[a-z]+$", maxLength: 10}
                port: {x-kubernetes-int-or-string: true}
                max-load: {type: integer, allOf: [{minimum: 1}, {not: {enum: [2]}}]}
                tags: {type: array, maxItems: 3, x-kubernetes-list-type: set, items: {type: string, maxLength: 10}}
                notes:
                  type: object
                  maxProperties: 2
                  additionalProperties: {type: string, maxLength: 400, x-kubernetes-validations: [{rule: "self != ''"}]}
                shelves:
                  type: array
                  maxItems: 5
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name, level]
                  items:
                    type: object
                    required: [name]
                    oneOf: [{required: [pots]}, {required: [tiles]}]
                    x-kubernetes-validations: [{rule: "!has(self.pots) || self.pots < 100"}]
                    properties:
                      name: {type: string}
                      level: {type: integer, default: 1}
                      pots: {type: integer}
                      tiles: {type: integer}
                extra:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    inner: {type: object, properties: {size: {type: integer}}}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
