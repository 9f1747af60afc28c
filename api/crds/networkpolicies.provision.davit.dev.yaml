apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: networkpolicies.provision.davit.dev
spec:
  group: provision.davit.dev
  scope: Namespaced
  names:
    kind: NetworkPolicy
    listKind: NetworkPolicyList
    plural: networkpolicies
    singular: networkpolicy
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
          description: A firewall rule for every deployment in the namespace.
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
              required: [name]
              properties:
                name:
                  type: string
                  description: 'The name of the rule: letters, digits, hyphens and underscores.'
                description:
                  type: string
                  description: A note for people.
                direction:
                  type: string
                  description: inbound is traffic to a deployment's members, and outbound traffic from them.
                  enum: [inbound, outbound, both]
                  default: both
                protocol:
                  type: string
                  description: The protocol to match.
                  enum: [tcp, udp, icmp, all]
                  default: all
                source:
                  type: string
                  description: An address, a subnet, or the name of a network, VM or container; any if absent.
                destination:
                  type: string
                  description: An address, a subnet, or the name of a network, VM or container; any if absent.
                port_range:
                  type: string
                  description: The destination port, or FIRST-LAST.
                action:
                  type: string
                  description: What to do. log goes on to the next rule.
                  enum: [allow, deny, log]
                  default: allow
                priority:
                  type: integer
                  description: The highest wins, and deny wins a tie.
                  minimum: 0
                  maximum: 1000000
                  default: 100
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
