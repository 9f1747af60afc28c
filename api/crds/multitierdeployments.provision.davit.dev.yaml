apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multitierdeployments.provision.davit.dev
spec:
  group: provision.davit.dev
  scope: Namespaced
  names:
    kind: MultiTierDeployment
    listKind: MultiTierDeploymentList
    plural: multitierdeployments
    singular: multitierdeployment
    categories: [provision]
    shortNames: [mtd]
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
        - name: Version
          type: string
          jsonPath: .status.version
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Networks, volumes, VMs and containers on a set of hosts.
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
              required: [name, networks, volumes, parent_vms, nested_vms, containers]
              properties:
                name:
                  type: string
                  description: 'The name of the deployment: letters, digits, hyphens and underscores.'
                version:
                  type: string
                  description: A label for this state, shown in the status.
                  default: 1.0.0
                description:
                  type: string
                  description: A note for people.
                networks:
                  type: array
                  description: The networks.
                  items:
                    title: NetworkConfig
                    type: object
                    description: A network for VMs and containers.
                    required: [name, subnet]
                    properties:
                      name:
                        type: string
                        description: 'The name of the network: letters, digits, hyphens and underscores.'
                      description:
                        type: string
                        description: A note for people.
                      type:
                        type: string
                        description: bridge lies on one parent, overlay and vlan span parents, and host is the parent's own network.
                        enum: [bridge, overlay, host, vlan]
                        default: bridge
                      vlan_id:
                        type: integer
                        description: The 802.1Q tag of a vlan network.
                        minimum: 1
                        maximum: 4094
                      subnet:
                        type: string
                        description: The addresses, as in 10.1.0.0/24.
                      gateway:
                        type: string
                        description: The members' default route; the subnet's first address if absent.
                      dns_servers:
                        type: array
                        description: The members' name servers.
                        items:
                          type: string
                      mtu:
                        type: integer
                        description: The largest packet, in bytes.
                        minimum: 576
                        maximum: 65000
                        default: 1500
                      dhcp_enabled:
                        type: boolean
                        description: VMs get their addresses by DHCP.
                        default: true
                      dhcp_start:
                        type: string
                        description: The first address that davit hands out.
                      dhcp_end:
                        type: string
                        description: The last address that davit hands out.
                      allow_outbound:
                        type: boolean
                        description: Members may open connections to the outside.
                        default: true
                      allow_inbound:
                        type: boolean
                        description: The outside may reach published ports.
                        default: false
                      rules:
                        type: array
                        description: Firewall rules for this network, with the fields of a NetworkPolicy.
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                              description: A name for the log.
                            description:
                              type: string
                              description: A note for people.
                            direction:
                              type: string
                              description: inbound, outbound or both (the default).
                            protocol:
                              type: string
                              description: tcp, udp, icmp or all (the default).
                            source:
                              type: string
                              description: An address, a subnet or a name.
                            destination:
                              type: string
                              description: An address, a subnet or a name.
                            port_range:
                              type: string
                              description: A port, or FIRST-LAST.
                            action:
                              type: string
                              description: allow (the default), deny or log.
                            priority:
                              type: string
                              description: A number; the highest wins. 100 if absent.
                      bandwidth_limit_mbps:
                        type: integer
                        description: The most megabits a second to and from each member.
                        minimum: 1
                        maximum: 1000000
                      latency_ms:
                        type: integer
                        description: Milliseconds added to each packet on its way to a member.
                        minimum: 0
                        maximum: 60000
                volumes:
                  type: array
                  description: The volumes.
                  items:
                    title: VolumeConfig
                    type: object
                    description: Storage for VMs and containers.
                    required: [name, mount_path]
                    x-kubernetes-validations:
                      - rule: '!has(self.password)'
                        fieldPath: .password
                        reason: FieldValueForbidden
                        message: a password is never stored; name a Secret in password_secret, or use davit apply, which makes one
                    properties:
                      name:
                        type: string
                        description: 'The name of the volume: letters, digits, hyphens and underscores.'
                      description:
                        type: string
                        description: A note for people.
                      type:
                        type: string
                        description: local is a disk image on the host, and host a directory of it. The others are mounted from a server.
                        enum: [local, nfs, cifs, cloud, host]
                        default: local
                      size_gb:
                        type: integer
                        description: The size of a local volume in GiB; 10 if absent. It can only grow.
                        minimum: 1
                        maximum: 1000000
                      mount_path:
                        type: string
                        description: Where VMs mount it, and containers that name no other path.
                      readonly:
                        type: boolean
                        description: Mount it read-only everywhere.
                        default: false
                      mount_mode:
                        type: string
                        description: The permissions of the volume's top directory, in octal.
                        default: '755'
                      host:
                        type: string
                        description: The server of an nfs or cifs volume, the endpoint of a cloud one, or the Host of a local or host one.
                      path:
                        type: string
                        description: The directory of a host volume, the export or share on a server, or a prefix in a bucket.
                      username:
                        type: string
                        description: The user of a cifs volume; the access key or account of a cloud one.
                      password:
                        type: string
                        description: The password or secret key. davit moves it into a Secret before it stores the deployment.
                      password_secret:
                        type: string
                        description: A Secret whose key "password" holds the password or secret key.
                      bucket:
                        type: string
                        description: The bucket or container of a cloud volume.
                      provider:
                        type: string
                        description: The provider of a cloud volume.
                        enum: [aws, azure, gcp, minio]
                        default: aws
                      region:
                        type: string
                        description: The region of a cloud volume.
                      iops:
                        type: integer
                        description: The most operations a second.
                        minimum: 1
                        maximum: 1000000
                      throughput_mbps:
                        type: integer
                        description: The most megabits a second.
                        minimum: 1
                        maximum: 1000000
                      from_snapshot:
                        type: string
                        description: A VolumeSnapshot to restore the volume from, once.
                parent_vms:
                  type: array
                  description: The names of the Hosts that it uses.
                  items:
                    type: string
                nested_vms:
                  type: array
                  description: The VMs.
                  items:
                    title: NestedVmConfig
                    type: object
                    description: A virtual machine.
                    required: [name, parent_vm, networks]
                    properties:
                      name:
                        type: string
                        description: 'The name of the VM: letters, digits, hyphens and underscores.'
                      description:
                        type: string
                        description: A note for people.
                      parent_vm:
                        type: string
                        description: A name in parent_vms, or another VM.
                      cpu:
                        type: integer
                        description: The number of virtual CPUs.
                        minimum: 1
                        maximum: 1000000
                        default: 2
                      memory_mb:
                        type: integer
                        description: The memory in MiB.
                        minimum: 64
                        maximum: 100000000
                        default: 2048
                      disk_gb:
                        type: integer
                        description: The root disk in GiB. It can only grow.
                        minimum: 1
                        maximum: 1000000
                        default: 20
                      nested_virt:
                        type: boolean
                        description: The guest may hold VMs of its own.
                        default: true
                      base_image:
                        type: string
                        description: The name of one of the Host's images.
                        default: ubuntu-22.04
                      from_golden_image:
                        type: string
                        description: The name of one of the Host's images, in place of base_image.
                      networks:
                        type: array
                        description: The networks that it joins. The first has the default route.
                        items:
                          type: string
                      static_ip:
                        type: string
                        description: Its address on the network whose subnet holds it.
                      dns:
                        type: array
                        description: Its name servers, in place of its networks'.
                        items:
                          type: string
                      volumes:
                        type: array
                        description: The volumes that it mounts.
                        items:
                          type: string
                      extra_disks:
                        type: array
                        description: Blank disks, which outlive the VM.
                        items:
                          type: object
                          required: [size_gb]
                          properties:
                            size_gb:
                              type: integer
                              description: The size in GiB. It can only grow.
                              minimum: 1
                              maximum: 1000000
                            id:
                              type: integer
                              description: Tells the disk from the others; its position from 1 if absent.
                              minimum: 1
                              maximum: 99
                        maxItems: 16
                      auto_start:
                        type: boolean
                        description: The parent starts it when it boots.
                        default: false
                      start_order:
                        type: integer
                        description: It first starts once the VMs of its parent with a lower number are ready.
                        minimum: 0
                        maximum: 1000000
                        default: 100
                      restart_policy:
                        type: string
                        description: Whether a VM that stopped is started again.
                        enum: ['no', always, on_failure]
                        default: always
                containers:
                  type: array
                  description: The containers.
                  items:
                    title: ContainerConfig
                    type: object
                    description: A container.
                    required: [name, image, parent_vm]
                    properties:
                      name:
                        type: string
                        description: 'The name of the container: letters, digits, hyphens and underscores.'
                      image:
                        type: string
                        description: The image, as in nginx or example.com/shop/web.
                      tag:
                        type: string
                        description: The image's tag.
                        default: latest
                      parent_vm:
                        type: string
                        description: A name in parent_vms, or a VM.
                      runtime:
                        type: string
                        description: The runtime on the parent.
                        enum: [docker, podman, containerd]
                        default: containerd
                      cpu_millicores:
                        type: integer
                        description: The most CPU time, in thousandths of a core.
                        minimum: 10
                        maximum: 1000000
                        default: 1000
                      memory_mb:
                        type: integer
                        description: The most memory in MiB.
                        minimum: 6
                        maximum: 100000000
                        default: 512
                      disk_gb:
                        type: integer
                        description: The most that it may write outside volumes, in GiB.
                        minimum: 1
                        maximum: 1000000
                        default: 10
                      networks:
                        type: array
                        description: The networks that it joins; the deployment's first if absent.
                        items:
                          type: string
                      expose_ports:
                        type: array
                        description: Ports to publish on the parent.
                        items:
                          type: object
                          required: [container]
                          properties:
                            container:
                              type: integer
                              description: The container's port.
                              minimum: 1
                              maximum: 65535
                            host:
                              type: integer
                              description: The parent's port; the same number if absent.
                              minimum: 1
                              maximum: 65535
                            udp:
                              type: integer
                              description: 1 for UDP; TCP if 0 or absent.
                              minimum: 0
                              maximum: 1
                      environment:
                        type: object
                        description: Environment variables.
                        additionalProperties:
                          type: string
                      volumes:
                        type: array
                        description: Volumes to mount.
                        items:
                          type: object
                          required: [name]
                          properties:
                            name:
                              type: string
                              description: The name of a volume.
                            mount_path:
                              type: string
                              description: Where; the volume's own mount_path if absent.
                            readonly:
                              type: string
                              description: '"true" or "false".'
                      tmpfs:
                        type: integer
                        description: The size in MiB of a tmpfs at /tmp.
                        minimum: 1
                        maximum: 1000000
                      auto_start:
                        type: boolean
                        description: The parent starts it when it boots.
                        default: false
                      restart_policy:
                        type: string
                        description: Whether a container that stopped is started again.
                        enum: ['no', unless_stopped, always]
                        default: unless_stopped
                      health_check:
                        type: object
                        description: 'How to tell that it works: a command, a port, or a port and a path.'
                        properties:
                          command:
                            type: string
                            description: A shell command to run inside it.
                          port:
                            type: string
                            description: A TCP port that must accept connections.
                          path:
                            type: string
                            description: An HTTP path that must answer with a status below 400.
                          interval:
                            type: string
                            description: The time between checks, as in 10s; health_check_interval if absent.
                          timeout:
                            type: string
                            description: How long one check may take; 5s if absent.
                          retries:
                            type: string
                            description: How many failures in a row make it unhealthy; 3 if absent.
                          start_period:
                            type: string
                            description: How long it may take to pass its first check; 30s if absent.
                replicas:
                  type: integer
                  description: How many copies of each container run.
                  minimum: 0
                  maximum: 1000
                  default: 1
                strategy:
                  type: string
                  description: How a changed container is replaced.
                  enum: [rolling, blue_green, canary]
                  default: rolling
                health_check_interval:
                  type: integer
                  description: The seconds between health checks.
                  minimum: 1
                  maximum: 86400
                  default: 30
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
