# davit serve, for a real cluster. Build the image from the Dockerfile, push it
# to your registry, and name it in the Deployment below.
apiVersion: v1
kind: Namespace
metadata:
  name: davit-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: davit-serve
  namespace: davit-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: davit-serve
  namespace: davit-system
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: davit-serve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: davit-serve}
    spec:
      serviceAccountName: davit-serve
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: davit-serve}
      containers:
        - name: davit
          image: localhost/davit:dev
          args: [serve, "--health-address=:8081", "--metrics-address=:8080"]
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 6
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
