# A valid object of every served kind, from which the differential test makes its mutants.
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {mode: live}
binaryData: {logo: AAEC}
immutable: true
---
apiVersion: v1
kind: Endpoints
metadata: {name: web}
subsets: [{addresses: [{ip: 10.1.2.3}], ports: [{name: http, port: 80}]}]
---
apiVersion: v1
kind: Event
metadata: {name: web}
involvedObject: {kind: Pod, namespace: default, name: web}
reason: Started
---
apiVersion: v1
kind: LimitRange
metadata: {name: web}
spec: {limits: [{type: Container, max: {cpu: 2}, min: {cpu: 10m}, default: {cpu: 1}}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: web}
spec: {finalizers: [kubernetes]}
---
apiVersion: v1
kind: Node
metadata: {name: web}
spec: {podCIDR: 10.9.0.0/24, unschedulable: true, taints: [{key: spare, effect: NoSchedule}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: web}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: manual, nfs: {server: files, path: /data}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: web}
spec: {accessModes: [ReadWriteOnce], storageClassName: manual, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  nodeSelector: {pool: none}
  securityContext: {runAsUser: 1000}
  tolerations: [{key: spare, operator: Exists}]
  initContainers: [{name: setup, image: setup, securityContext: {privileged: true}}]
  containers:
    - name: app
      image: web
      ports: [{name: http, containerPort: 8080}]
      env: [{name: MODE, value: live}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
      resources: {requests: {cpu: 100m}, limits: {cpu: 1, memory: 1Gi}}
      readinessProbe: {httpGet: {path: /, port: http}}
      volumeMounts: [{name: settings, mountPath: /etc/web}]
  volumes:
    - {name: settings, configMap: {name: web, items: [{key: mode, path: mode}]}}
    - {name: scratch, emptyDir: {}}
    - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: web}
template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: web}
spec:
  replicas: 0
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web}]}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: web}
spec: {hard: {count/things.none.example.com: 10}}
---
apiVersion: v1
kind: Secret
metadata: {name: web}
type: kubernetes.io/basic-auth
data: {username: d2Vi}
stringData: {note: text}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}, {name: dns, port: 53, protocol: UDP}]}
---
apiVersion: v1
kind: Service
metadata: {name: public}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, selector: {app: web}, ports: [{port: 80, nodePort: 30080}]}
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, selector: {app: web}}
---
apiVersion: v1
kind: Service
metadata: {name: outside}
spec: {type: ExternalName, externalName: db.example.com}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
imagePullSecrets: [{name: registry}]
secrets: [{name: web}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: web}
spec:
  reinvocationPolicy: Never
  matchConstraints: {resourceRules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [things]}]}
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/a', value: 1}]"}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: web}
spec: {policyName: absent}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: web}
webhooks:
  - name: hook.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: default, name: hook, path: /check}}
    rules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [things]}]
    matchConditions: [{name: always, expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: web}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [things]}]}
  validations: [{expression: object.spec.size < 5}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: web}
spec: {policyName: absent, validationActions: [Deny], paramRef: {name: limits, parameterNotFoundAction: Allow}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: web}
webhooks:
  - name: hook.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: default, name: hook, path: /check}}
    rules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [things]}]
    matchConditions: [{name: always, expression: "true"}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: wells.other.example.com}
spec:
  group: other.example.com
  scope: Cluster
  names: {kind: Well, plural: wells}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns: [{name: Depth, type: integer, jsonPath: .depth}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            depth: {type: integer, default: 1, x-kubernetes-validations: [{rule: self > 0}]}
            layers: {type: array, items: {type: object, additionalProperties: {type: string}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.spare.example.com}
spec: {group: spare.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 10}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: web}
revision: 1
data: {spec: {a: b}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: web}
spec:
  updateStrategy: {rollingUpdate: {maxUnavailable: 1}}
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  strategy: {rollingUpdate: {maxSurge: 25%}}
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web}]}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: set}}
  template: {metadata: {labels: {app: set}}, spec: {containers: [{name: app, image: web}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  replicas: 0
  serviceName: web
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: first}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 3, targetCPUUtilizationPercentage: 50}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: b}
  maxReplicas: 3
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: web}
spec:
  schedule: 0 3 1 1 *
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: web}]}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: web}
spec:
  completions: 2
  parallelism: 0
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: web}]}}
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: web}
spec:
  signerName: example.com/shop
  usages: [client auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISk1IRUNBUUF3RHpFTk1Bc0dBMVVFQXd3RWMyaHZjREJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSApBMElBQkk0MnBRREJRZ0JxYWxBY3MzN3F0RFZjbG85OE5VQUdXa081MlBsZVM0Q2VTVTh5Zy9yQ3ZKZWsyc0tMCnRZc1liZjh6UTlybXpMaVVPT2JOUEYzOC9rcWdBREFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBNXBrNjdOOUcKMG1qdWwvQmI3MTJuZE1XbXZzYnIrODNCUityWkJUV0ZBMEFDSUFEMExDWHdqem5QMm1DTGM4VUtKQmlLOElyQwpKNGFxYzJSck44K04vTXlFCi0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
---
apiVersion: certificates.k8s.io/v1
kind: ClusterTrustBundle
metadata: {name: web}
spec:
  trustBundle: "-----BEGIN CERTIFICATE-----\nMIIBezCCASGgAwIBAgIUdgZ21c2b57WpjJNfUpqBF/yGnuEwCgYIKoZIzj0EAwIw\nEjEQMA4GA1UEAwwHc2hvcC1jYTAgFw0yNzAxMDIwODQ3MjVaGA8yMTI2MTIwOTA4\nNDcyNVowEjEQMA4GA1UEAwwHc2hvcC1jYTBZMBMGByqGSM49AgEGCCqGSM49AwEH\nA0IABI42pQDBQgBqalAcs37qtDVclo98NUAGWkO52PleS4CeSU8yg/rCvJek2sKL\ntYsYbf8zQ9rmzLiUOObNPF38/kqjUzBRMB0GA1UdDgQWBBTAyMcs7UzpUXRc+Fek\neNBXNrvSojAfBgNVHSMEGDAWgBTAyMcs7UzpUXRc+FekeNBXNrvSojAPBgNVHRMB\nAf8EBTADAQH/MAoGCCqGSM49BAMCA0gAMEUCIQDXtXIQ4psxoLNfWAfw0DW/EurC\nkZ94N8ANq3QqwQ/o7gIgNeIAB1IDY3rL0qg+9jQxOhf8+ohVZ9rGGJi96HmCG5o=\n-----END CERTIFICATE-----\n"
---
apiVersion: certificates.k8s.io/v1
kind: PodCertificateRequest
metadata: {name: web}
spec:
  signerName: example.com/shop
  podName: web
  podUID: a
  serviceAccountName: web
  serviceAccountUID: b
  nodeName: web
  nodeUID: c
  stubPKCS10Request: MIG6MGICAQAwADBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABI42pQDBQgBqalAcs37qtDVclo98NUAGWkO52PleS4CeSU8yg/rCvJek2sKLtYsYbf8zQ9rmzLiUOObNPF38/kqgADAKBggqhkjOPQQDAgNIADBFAiBtA2Oh76fiIsEpi/7Er+zeEaZIhgCK1bfEIA9IPy5O1QIhAKplLg4lMmjdgnf2RtUO4opjPmzhWOixJlfmFgp0haxj
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: web}
spec: {holderIdentity: web, leaseDurationSeconds: 15}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web}
addressType: IPv4
endpoints: [{addresses: [10.1.2.3]}]
ports: [{name: http, port: 80}]
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: newer}
eventTime: "2030-01-02T03:04:05.000000Z"
type: Normal
action: Start
reason: Started
reportingController: example.com/shop
reportingInstance: one
regarding: {kind: Pod, namespace: default, name: web}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: web}
spec:
  priorityLevelConfiguration: {name: web}
  rules: [{subjects: [{kind: User, user: {name: web}}], nonResourceRules: [{verbs: [get], nonResourceURLs: [/shop]}]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: web}
spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {queues: 16}}}}
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 192.0.2.9}
spec: {parentRef: {group: example.com, resource: things, name: web}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  tls: [{hosts: [shop.example.com], secretName: web}]
  rules: [{host: shop.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: web}
spec: {controller: example.com/shop}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {}
  ingress: [{ports: [{port: 80, endPort: 90}], from: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}]
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: web}
spec: {cidrs: [198.51.100.0/24]}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: guarded}
handler: runc
overhead: {podFixed: {cpu: 10m}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 1, selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: web}
rules: [{nonResourceURLs: [/healthz], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: web}
subjects: [{kind: ServiceAccount, name: web, namespace: default}, {kind: Group, name: shop}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: web}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
roleRef: {kind: Role, name: web}
subjects: [{kind: ServiceAccount, name: web, namespace: default}, {kind: Group, name: shop}]
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: web}
spec: {selectors: [{cel: {expression: device.driver == "gpu.example.com"}}]}
---
apiVersion: resource.k8s.io/v1
kind: DeviceTaintRule
metadata: {name: web}
spec: {deviceSelector: {driver: gpu.example.com}, taint: {key: example.com/worn, effect: NoSchedule}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: web}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: web}
spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: web}
spec: {driver: gpu.example.com, allNodes: true, pool: {name: a, generation: 1, resourceSliceCount: 1}, devices: [{name: one, attributes: {cores: {int: 8}}}]}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 100
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: web}
spec: {attachRequired: false, volumeLifecycleModes: [Persistent]}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: web}
spec: {drivers: [{name: disk.example.com, nodeID: one, topologyKeys: [zone]}]}
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: web}
storageClassName: fast
capacity: 1Ti
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: web}
provisioner: disk.example.com
parameters: {tier: fast}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: web}
spec: {attacher: disk.example.com, nodeName: web, source: {persistentVolumeName: web}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: web}
driverName: disk.example.com
parameters: {iops: "500"}
---
apiVersion: storagemigration.k8s.io/v1
kind: StorageVersionMigration
metadata: {name: web}
spec: {resource: {group: none.example.com, resource: things}}
---
apiVersion: test.example.com/v1beta1
kind: Kiln
metadata: {name: older}
spec: {fuel: gas}
---
apiVersion: test.example.com/v1
kind: Kiln
metadata: {name: web}
spec:
  fuel: wood
  firings: 1
  low: 600
  burners: 2
  ratio: 0.5
  since: "2030-01-02T03:04:05Z"
  owner: potter
  port: http
  max-load: 1
  tags: [hot, old]
  notes: {door: sticks}
  shelves: [{name: top, pots: 3}, {name: top, level: 2, tiles: 9}]
  extra: {anything: [1], inner: {size: 1}}
  template: {apiVersion: v1, kind: ConfigMap, metadata: {name: log, labels: {app: kiln}}, data: {a: b}}
