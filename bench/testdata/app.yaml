apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
  labels:
    app.kubernetes.io/name: NAME
data:
  settings.ini: |
    [queue]
    name = NAME
    workers = 4
---
apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: NAME
  ports:
  - name: http
    port: 80
    targetPort: http
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: NAME
spec:
  serviceName: NAME
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: NAME
  template:
    metadata:
      labels:
        app.kubernetes.io/name: NAME
    spec:
      securityContext:
        runAsNonRoot: true
      containers:
      - name: queue
        image: example.com/NAME:2.4.1
        args: ["--config", "/etc/queue/settings.ini"]
        env:
        - name: POD
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /ready
            port: http
        resources:
          requests:
            cpu: 250m
            memory: 256Mi
        volumeMounts:
        - name: settings
          mountPath: /etc/queue
      volumes:
      - name: settings
        configMap:
          name: NAME
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: NAME
spec:
  schedule: "15 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: compact
            image: example.com/NAME:2.4.1
            command: [queue, compact, "http://NAME"]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: NAME
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: NAME
  ingress:
  - from:
    - namespaceSelector: {}
    ports:
    - port: http
