apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.awk-ward.example.com
spec:
  group: awk-ward.example.com
  scope: Cluster
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
      schema:
        openAPIV3Schema:
          type: object
          description: "Ends comments */ and strings \"% \"%% %{1 + nope} \\(nope)\r\n+build ignore\n\n+kubebuilder:object\n\0 \u2028 \uFEFF`"
          properties:
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 8}
            output: {type: string}
            explicitNull: {type: string}
            String: {type: string}
            getName: {type: string}
            automata: {type: string}
            spec:
              type: object
              properties:
                class: {type: string, description: "+build ignore"}
                default: {type: integer}
                length: {type: string, minLength: 2, maxLength: 3}
                std: {type: string, enum: [a, b]}
                String: {type: string}
                Check: {type: integer, minimum: -3, maximum: 3, exclusiveMaximum: true}
                Limits: {type: object, properties: {a: {type: integer}}}
                limits: {type: object, properties: {b: {type: integer}}}
                listing: {type: object, properties: {c: {type: boolean}}}
                deepCopy: {type: boolean}
                max-age: {type: integer, format: int32}
                maxAge: {type: integer}
                "-": {type: string}
                "größe": {type: integer}
                odd:
                  type: object
                  properties: {"a,b": {type: string}, "c`d": {type: string}, 'e"f': {type: string}, "%{x}": {type: string}}
                mode: {type: string, enum: ["", "a b", "%{x}", "\\(x)", 'q"', "if", "1"]}
                level: {type: integer, enum: [-1, 2]}
                ratio: {type: number, multipleOf: 0.25}
                search: {type: string, pattern: 'b\d'}
                anchored: {type: string, pattern: '^(?i)[[:alpha:]&]+.$'}
                label: {type: string, pattern: '^[\p{L}\p{Z}\p{N}_.:/=+\-@]{1,256}$'}
                control: {type: string, pattern: '\p{C}'}
                route: {type: string, pattern: '^(?i)(ab|c|😀)*$', not: {pattern: '(x|c+)+ab$'}}
                replicas: {type: integer}
                source:
                  type: object
                  properties: {host: {type: string, default: localhost}, trusted: {type: boolean}}
                  anyOf: [{properties: {host: {format: ipv4}}}, {required: [trusted]}]
                blank: {type: string, pattern: '^\S$'}
                day: {type: string, format: date, pattern: '^2'}
                scale: {type: number, enum: [1, 2.5, 1]}
                when: {type: string, format: date-time}
                port: {x-kubernetes-int-or-string: true, pattern: '^[a-z]+$', minimum: 1}
                matrix: {type: array, items: {type: array, items: {type: array, items: {type: object, properties: {x: {type: number}}}}}}
                pools:
                  type: object
                  maxProperties: 2
                  additionalProperties:
                    type: object
                    required: [size]
                    properties: {size: {type: integer}}
                tables: {type: object, additionalProperties: {type: array, items: {type: string, nullable: true}}}
                free: {x-kubernetes-preserve-unknown-fields: true}
                bag: {type: object, x-kubernetes-preserve-unknown-fields: true}
                partly: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: integer}, child: {type: object, properties: {a: {type: string}}}}}
                inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                cleared: {type: string, nullable: true, default: full}
                sides: {type: array, items: {type: string, nullable: true, enum: [left, right, null]}}
                tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                ports:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port, protocol]
                  items:
                    type: object
                    required: [port, protocol]
                    properties: {port: {type: integer}, protocol: {type: string, enum: [TCP, UDP], default: TCP}}
                target:
                  type: object
                  required: [selector]
                  properties: {selector: {type: object, properties: {app: {type: string}}}}
                address:
                  type: object
                  properties: {type: {type: string, enum: [IP, Name], default: IP}, value: {type: string}}
                  oneOf:
                    - properties: {type: {enum: [IP]}, value: {anyOf: [{format: ipv4}, {format: ipv6}]}}
                    - properties: {type: {not: {enum: [IP]}}}
                expiry:
                  type: object
                  properties: {at: {type: string, nullable: true}, after: {type: string}}
                  oneOf: [{required: [at], properties: {at: {minLength: 2}}}, {required: [after]}]
                payment:
                  type: object
                  properties: {cash: {type: integer}, card: {type: string}}
                  oneOf: [{required: [cash]}, {required: [card]}]
