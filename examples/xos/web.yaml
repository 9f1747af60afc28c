# A pod with a mounted page and password, behind a NodePort Service.
apiVersion: xos.davit.dev/v1
kind: KubernetesService
metadata: {name: kubernetes}
spec: {namespaces: [demo]}
---
apiVersion: xos.davit.dev/v1
kind: TrustDomain
metadata: {name: demo}
spec: {owner: kubernetes, delete_namespace: true}
---
apiVersion: xos.davit.dev/v1
kind: Principal
metadata: {name: web}
spec: {trust_domain: demo}
---
apiVersion: xos.davit.dev/v1
kind: Service
metadata: {name: web}
---
apiVersion: xos.davit.dev/v1
kind: ServicePort
metadata: {name: http}
spec: {service: web, internal_port: 8080, external_port: 30080}
---
apiVersion: xos.davit.dev/v1
kind: Slice
metadata: {name: web}
spec: {trust_domain: demo, principal: web, service: web}
---
apiVersion: xos.davit.dev/v1
kind: Image
metadata: {name: busybox}
spec: {name: busybox, tag: "1.37"}
---
apiVersion: xos.davit.dev/v1
kind: KubernetesConfigMap
metadata: {name: pages}
spec: {trust_domain: demo, data: '{"index.html": "hello"}'}
---
apiVersion: xos.davit.dev/v1
kind: KubernetesSecret
metadata: {name: login}
spec: {trust_domain: demo, data: '{"password": "b3Blbi1zZXNhbWU="}'}
---
apiVersion: xos.davit.dev/v1
kind: KubernetesServiceInstance
metadata: {name: web-1}
spec:
  owner: kubernetes
  slice: web
  image: busybox
  command: [sh, -c, "trap exit TERM; httpd -f -p 8080 -h /www & wait"]
---
apiVersion: xos.davit.dev/v1
kind: KubernetesConfigVolumeMount
metadata: {name: web-1-pages}
spec: {service_instance: web-1, config: pages, mount_path: /www}
---
apiVersion: xos.davit.dev/v1
kind: KubernetesSecretVolumeMount
metadata: {name: web-1-login}
spec: {service_instance: web-1, secret: login, mount_path: /etc/password, sub_path: password}
