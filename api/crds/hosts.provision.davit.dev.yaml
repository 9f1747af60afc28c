apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hosts.provision.davit.dev
spec:
  group: provision.davit.dev
  scope: Namespaced
  names:
    kind: Host
    listKind: HostList
    plural: hosts
    singular: host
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
          description: How to reach a name in a deployment's parent_vms.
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
                local:
                  type: boolean
                  description: It is the server's own machine. Needs davit serve --allow-local-host.
                ssh:
                  type: object
                  description: It is reached by SSH.
                  required: [address, key_secret, host_key]
                  properties:
                    address:
                      type: string
                      description: Its name or IP address.
                    port:
                      type: integer
                      description: The port of its SSH server.
                      minimum: 1
                      maximum: 65535
                      default: 22
                    user:
                      type: string
                      description: root, or a user with sudo that needs no password.
                      default: root
                    key_secret:
                      type: string
                      description: A Secret whose key "ssh-privatekey" holds the private key.
                    host_key:
                      type: string
                      description: The server's public key, as in "ssh-ed25519 AAAA...".
                address:
                  type: string
                  description: Its IP address for other hosts' overlay traffic; ssh.address if absent.
                vlan_interface:
                  type: string
                  description: The interface that carries vlan networks; that of the default route if absent.
                images:
                  type: array
                  description: Base images for VMs, and archives of container images.
                  items:
                    type: object
                    required: [name, sha256]
                    properties:
                      name:
                        type: string
                        description: A VM's base_image or from_golden_image, or a container's IMAGE:TAG.
                      path:
                        type: string
                        description: A file on the host.
                      url:
                        type: string
                        description: An http or https URL that the host can fetch.
                      sha256:
                        type: string
                        description: The file's SHA-256, in hexadecimal.
                        pattern: ^[0-9a-fA-F]{64}$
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
