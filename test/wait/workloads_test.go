package wait_test

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	second     = "image: localhost/busybox:2"
	unpullable = "image: '127.0.0.1:1/absent:1'"
	neverReady = "readinessProbe: {tcpSocket: {port: 1}, periodSeconds: 1}"
	// A container that requests no CPU gets next to none on a busy machine, and takes seconds to crash.
	notStarved = ", resources: {requests: {cpu: 500m}}"
	tooBig     = "resources: {requests: {cpu: '900'}}"
)

// markers matches the secrets of leakyPod, also in base64 at each of the three offsets.
const markers = "marker-of|bWFya2VyLW9m|cmtlci1v|YXJrZXIt"

// leakyPod prints two Secrets that are in the cluster and not in its bundle.
func (s space) leakyPod() string {
	s.put("{apiVersion: v1, kind: Secret, metadata: {name: env}, stringData: {KEY: marker-of-env}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: file}, stringData: {key: marker-of-file}}")
	container := crashing("echo log $KEY $(cat /v/key); echo last words $KEY >/dev/termination-log; exit 1") +
		", envFrom: [{secretRef: {name: env}}, {secretRef: {name: absent, optional: true}}], volumeMounts: [{name: v, mountPath: /v}]"
	volumes := "volumes: [{name: v, projected: {sources: [{secret: {name: file}}]}}]"
	// A bare pod has its containers' words in its own status.
	return "{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: " + pod(container, volumes) + "}"
}

func installs() scenarios {
	return scenarios{
		"crash-after-a-second": func(s space) {
			bundle := workload("Deployment", pod(shell("sleep 1; echo gone after $((0+1)); exit 7")+notStarved))
			s.apply(brief, bundle).exits(1).says(`exited with code 7\n.*\| gone after 1`).says(`see: +kubectl .* logs app-\S+ -c main`)
			// Nothing has changed, and that does not make it ready.
			s.apply(brief, bundle).exits(1).says("gone after 1")
		},
		"crash-after-four-seconds": func(s space) {
			s.apply(brief, workload("Deployment", pod(shell("sleep 4; exit 6")+notStarved))).exits(1).says("exited with code 6").neverSaid("(?m)^ready Deployment")
		},
		"init-container-crashes": func(s space) {
			initial := "initContainers: [{name: migrate, image: localhost/busybox:1, " + shell("echo no table $((2*4)); exit 2") + "}]"
			s.apply(brief, workload("StatefulSet", pod("", initial))).exits(1).says("container migrate exited with code 2").says("no table 8")
		},
		"no-such-command": func(s space) {
			s.apply(brief, workload("DaemonSet", pod("command: [/nowhere]"))).exits(1).says("/nowhere.*no such file")
		},
		"liveness-probe-kills": func(s space) {
			probes := crashing("sleep inf") + ", livenessProbe: {exec: {command: ['false']}, periodSeconds: 1, failureThreshold: 1}"
			s.apply(brief, workload("Deployment", pod(probes))).exits(1).says("crash loop").says("(?i)liveness")
		},
		"out-of-memory": func(s space) {
			s.apply(brief, workload("Deployment", pod(crashing("exec dd if=/dev/zero of=/dev/null bs=64M count=1")+", resources: {limits: {memory: 24Mi}}"))).exits(1).says("code 137|OOM")
		},
		"invalid-image-name": func(s space) {
			s.apply(endless, workload("Deployment", pod("image: 'UPPER::case'"))).exits(1).says("invalid image name")
		},
		"secret-in-a-log": func(s space) {
			secret := "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {KEY: correct-horse-battery, LEVEL: '1'}}"
			crash := pod(crashing(`printf 'bad key %s \033[2J\n' $KEY; exit 1`) + ", envFrom: [{secretRef: {name: key}}]")
			s.apply(brief, secret, workload("Deployment", crash)).exits(1).says(`\| bad key`).says("0 of 1 pods ready").says("code 1").neverSaid("correct-horse|\x1b")
		},
		"secret-outside-the-bundle": func(s space) {
			bundle := s.file(s.leakyPod())
			for _, format := range []string{"plain", "json"} {
				s.davit("apply", "--name", "r", "-o", format, "--grace", brief, bundle).exits(1).says(`\| log \*\*\* \*\*\*`).says(`last words \*\*\*`).neverSaid(markers)
			}
			s.davit("status", "--name", "r").exits(1).neverSaid(markers)
		},
		"secret-in-a-probe": func(s space) {
			s.put("{apiVersion: v1, kind: Secret, metadata: {name: env}, stringData: {KEY: marker-of-env}}")
			probe := `envFrom: [{secretRef: {name: env}}], readinessProbe: {periodSeconds: 1, timeoutSeconds: 9, exec: {` + shell("echo bad $KEY; exit 1") + "}}"
			s.apply(brief, workload("Deployment", pod(probe))).says(`Readiness probe failed: bad \*\*\*`).neverSaid(markers)
		},
		"fifty-pods-one-cause": func(s space) {
			r := s.apply(brief, workload("Deployment", pod(tooBig), "replicas: 50")).says(`50 pods, such as app-\S+: Unschedulable`).goesOn()
			r.stop()
			if _, last, _ := strings.Cut(r.String(), "is still waited for"); strings.Count(last, "Insufficient cpu") != 1 {
				s.Errorf("the last screen should give the cause once: %s", last)
			}
		},
		"progress-deadline": func(s space) {
			s.apply(endless, workload("Deployment", pod(tooBig), "progressDeadlineSeconds: 3")).exits(1).says("failed: ProgressDeadlineExceeded")
		},
		"cannot-mount": func(s space) {
			mount := pod("volumeMounts: [{name: v, mountPath: /v}]", "volumes: [{name: v, configMap: {name: late}}]")
			s.apply(brief, workload("Deployment", mount)).says(`FailedMount.*configmap "late" not found`).goesOn()
		},
		"claim-has-no-class": func(s space) {
			claims := "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: gold, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]"
			s.apply(brief, workload("StatefulSet", pod(""), claims)).says(`claim data-app-0: .*"gold" not found`).goesOn()
		},
		"load-balancer": func(s space) {
			r := s.apply(brief, "{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {type: LoadBalancer, ports: [{port: 80}]}}").says("no address yet").goesOn()
			s.setStatus("v1", "Service", "app", `{"loadBalancer": {"ingress": [{"hostname": "lb.test"}]}}`)
			r.exits(0)
		},
		"pod-security": func(s space) {
			s.put("{apiVersion: v1, kind: Namespace, metadata: {name: pod-security, labels: {pod-security.kubernetes.io/enforce: baseline}}}")
			s.apply(brief, workload("StatefulSet", pod("", "hostPID: true"))).exits(1).says("(?s)failed: .*pods refused.*violates PodSecurity")
		},
		"job-pods-refused": func(s space) {
			s.apply(brief, strings.Replace(job("true"), "restartPolicy", "serviceAccountName: nobody, restartPolicy", 1)).exits(1).says(`serviceaccount "nobody" not found`)
		},
		"job-deadline": func(s space) {
			s.apply(endless, job("sleep inf", "activeDeadlineSeconds: 2")).exits(1).says("DeadlineExceeded")
		},
		"job-expires": func(s space) { s.apply(brief, job("true", "ttlSecondsAfterFinished: 0")).exits(0) },
		"failed-job-expires": func(s space) {
			s.apply(endless, job("exit 5", "ttlSecondsAfterFinished: 0")).exits(1).says("BackoffLimitExceeded")
		},
		"one-shot-pods": func(s space) {
			bare := func(name, script string) string {
				return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}, spec: " + pod(shell(script), "restartPolicy: Never") + "}"
			}
			s.davit("apply", "-o", "json", s.file(bare("long", "sleep inf"))).says(`"RUNNING".*ContainerWaitStatus`).stop()
			s.apply(brief, bare("good", "true")).exits(0)
			s.apply(endless, bare("bad", "sleep 1; echo lost $((3*3)); exit 1")).exits(1).says("the pod failed").says("lost 9")
		},
		"deleted-meanwhile": func(s space) {
			r := s.apply(brief, workload("Deployment", pod(tooBig))).says("Insufficient cpu")
			s.must(s.resource("apps/v1", "Deployment").Delete(s.Context(), "app", metav1.DeleteOptions{}))
			r.exits(1).says("it was deleted")
		},
	}
}

func updates() scenarios {
	return scenarios{
		"update-breaks-then-mends": func(s space) {
			s.apply(endless, workload("Deployment", pod(""))).exits(0)
			s.apply(brief, workload("Deployment", pod(unpullable))).exits(1).says("connection refused")
			s.apply(endless, workload("Deployment", pod(second))).exits(0).neverSaid("connection refused")
		},
		"update-crashes": func(s space) {
			s.apply(endless, workload("DaemonSet", pod(""))).exits(0)
			s.apply(brief, workload("DaemonSet", pod(shell("echo version $((1+1)); exit 1")+notStarved))).exits(1).says("version 2")
		},
		"old-pods-are-not-blamed": func(s space) {
			s.apply(brief, workload("Deployment", pod(crashing("exit 9")))).exits(1)
			s.apply(brief, workload("Deployment", pod(neverReady))).says("Readiness probe failed").goesOn().neverSaid("code 9|crash")
		},
		"rollback-after-deadline": func(s space) {
			const deadline = "progressDeadlineSeconds: 2"
			s.apply(endless, workload("Deployment", pod(""))).exits(0)
			s.apply(endless, workload("Deployment", pod(tooBig), deadline)).exits(1).says("ProgressDeadlineExceeded")
			s.apply(endless, workload("Deployment", pod(""))).exits(0)
		},
		"paused": func(s space) {
			s.apply(endless, workload("Deployment", pod(unpullable), "paused: true")).exits(0).says("paused")
		},
		"partition": func(s space) {
			s.apply(endless, workload("StatefulSet", pod(""), "replicas: 2")).exits(0)
			s.apply(endless, workload("StatefulSet", pod(second), "replicas: 2", "updateStrategy: {rollingUpdate: {partition: 1}}")).exits(0).says("partition holds 1")
			s.apply(endless, workload("StatefulSet", pod(unpullable), "replicas: 2", "updateStrategy: {type: OnDelete}")).exits(0).says("2 keep the old version")
		},
		"old-pod-blocks-the-rollout": func(s space) {
			s.apply(brief, workload("StatefulSet", pod(unpullable))).exits(1)
			r := s.apply(brief, workload("StatefulSet", pod(""))).says("waits for app-0, an old pod").goesOn()
			s.must(s.resource("v1", "Pod").Delete(s.Context(), "app-0", metav1.DeleteOptions{}))
			r.exits(0).neverSaid("connection refused")
		},
		"quota-stops-scaling": func(s space) {
			s.put("{apiVersion: v1, kind: ResourceQuota, metadata: {name: one}, spec: {hard: {pods: '1'}}}")
			s.apply(endless, workload("Deployment", pod(""))).exits(0)
			s.apply(brief, workload("Deployment", pod(""), "replicas: 2")).exits(1).says("exceeded quota")
		},
	}
}

func access() scenarios {
	grant := func(s space, rules string) {
		s.put("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: dev}, rules: ["+rules+"]}",
			"{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: dev}, subjects: [{kind: User, name: dev}], roleRef: {kind: Role, name: dev}}")
	}
	asDev := func(s space, bundle string) *run {
		return s.davit("apply", "--as", "dev", "--grace", brief, s.file(bundle))
	}
	const apps = "{apiGroups: [apps], resources: ['*'], verbs: ['*']}"
	return scenarios{
		"may-not-read-pods": func(s space) {
			grant(s, apps)
			asDev(s, workload("Deployment", pod(""))).exits(0)
			asDev(s, workload("Deployment", pod(unpullable))).says("you may not list pods").goesOn()
		},
		"may-not-read-logs": func(s space) {
			grant(s, apps+", {apiGroups: [''], resources: [pods], verbs: [list, watch]}")
			asDev(s, workload("Deployment", pod(crashing("exit 4")))).exits(1).says("exited with code 4").says("may not read its log").says("may not list events")
		},
		"may-not-read-secrets": func(s space) {
			grant(s, "{apiGroups: [''], resources: [pods, pods/log, events], verbs: ['*']}")
			asDev(s, s.leakyPod()).exits(1).says(`\| \(withheld: it may quote the Secret env`).neverSaid(markers)
		},
		"may-not-watch": func(s space) {
			grant(s, "{apiGroups: ['', apps], resources: ['*'], verbs: [get, list, create, patch]}")
			asDev(s, workload("Deployment", pod(unpullable))).exits(1).says("connection refused")
		},
		"may-not-list": func(s space) {
			grant(s, "{apiGroups: [apps], resources: ['*'], verbs: [get, create, patch]}")
			asDev(s, workload("Deployment", pod(tooBig))).exits(2).says("cannot wait for Deployment app: .*cannot list")
		},
		"status-of-a-release": func(s space) {
			settings := "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"
			s.davit("apply", "--name", "r", s.file(settings, job("true", "ttlSecondsAfterFinished: 0"), workload("Deployment", pod("")))).exits(0)
			s.davit("status", "--name", "r").exits(0).says(`Deployment \S+ +ready +1 of 1`).says(`Job \S+ +ready +completed`)

			broken := workload("Deployment", pod(crashing("echo broken $((5*5)); exit 1")))
			s.davit("apply", "--name", "r", "--no-wait", s.file(settings, broken)).exits(0)
			s.davit("status", "--name", "r", "--watch", "--grace", brief).exits(1).says(`(?s)Deployment \S+ +failed.*broken 25.*from: \S+bundle.yaml:3`)
			s.must(s.resource("v1", "ConfigMap").Delete(s.Context(), "settings", metav1.DeleteOptions{}))
			s.davit("status", "--name", "r", "-o", "json").exits(1).says("it does not exist").says("broken 25")
			s.davit("status", "--name", "other").says("other")
		},
	}
}
