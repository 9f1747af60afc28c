apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: stock
  namespace: shop
spec:
  serviceName: stock
  selector:
    matchLabels: {app: stock}
  template:
    metadata:
      labels: {app: stock}
    spec:
      serviceAccountName: shop
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:8.1-alpine
          args: [--appendonly, "yes"]
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe:
            exec: {command: [valkey-cli, ping]}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: stock
  namespace: shop
spec:
  clusterIP: None
  selector: {app: stock}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: fill-shelves
  namespace: shop
spec:
  template:
    spec:
      serviceAccountName: shop
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: fill
          image: valkey/valkey:8.1-alpine
          command:
            - sh
            - -c
            - until valkey-cli -e -h stock MSETNX rope 40 block 12 shackle 75; do sleep 1; done
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
