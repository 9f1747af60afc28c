package readiness

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Builtin reports whether Kubernetes itself serves an API group.
func Builtin(group string) bool {
	return group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io" || scheme.Scheme.IsGroupRegistered(group)
}

func builtin(o Fields, kind schema.GroupKind, find Finder) Status {
	switch kind.String() {
	case "Deployment.apps":
		return deployment(o)
	case "StatefulSet.apps":
		return statefulSet(o)
	case "DaemonSet.apps":
		return daemonSet(o)
	case "ReplicaSet.apps", "ReplicationController":
		return replicaSet(o)
	case "Job.batch":
		return job(o)
	case "CronJob.batch":
		return cronJob(o)
	case "Pod":
		return pod(o)
	case "PersistentVolumeClaim":
		return claim(o, find)
	case "PersistentVolume":
		return volume(o)
	case "ResourceQuota":
		// Until its controller has counted, the server refuses or overlooks what the quota covers.
		if limits := o.Map("spec", "hard"); len(limits) > 0 && !reflect.DeepEqual(limits, o.Map("status", "hard")) {
			return is(Progressing, "its usage has not been counted yet")
		}
	case "Service":
		if o.Text("spec", "type") == "LoadBalancer" && !hasAddress(o) && o.At("spec", "externalIPs") == nil {
			return is(Progressing, "the load balancer has no address yet")
		}
	case "Ingress.networking.k8s.io":
		// Many ingress controllers never publish an address.
		if !hasAddress(o) {
			return assumed("no ingress controller has published an address")
		}
	case "HorizontalPodAutoscaler.autoscaling":
		return autoscaler(o)
	case "CustomResourceDefinition.apiextensions.k8s.io":
		if names := o.Condition("NamesAccepted"); names.Text("status") == "False" {
			return terminal(join(": ", "its names are not accepted", names.explanation()))
		}
		return awaitCondition(o, "Established")
	case "APIService.apiregistration.k8s.io":
		return awaitCondition(o, "Available")
	case "Node":
		return awaitCondition(o, "Ready")
	}
	return Status{State: Ready}
}

func hasAddress(o Fields) bool { return len(o.List("status", "loadBalancer", "ingress")) > 0 }

func awaitCondition(o Fields, name string) Status {
	condition := o.Condition(name)
	if condition.holds() {
		return Status{State: Ready}
	}
	return Status{State: Progressing, Reason: join(": ", "not "+name, condition.explanation())}
}

// An autoscaler has no metrics for its first minutes, and the workload runs without it.
func autoscaler(o Fields) Status {
	for _, name := range []string{"AbleToScale", "ScalingActive"} {
		if condition := o.Condition(name); condition.Text("status") == "False" && condition.Text("reason") != "ScalingDisabled" {
			return assumed(join(": ", "not scaling", condition.explanation()))
		}
	}
	return Status{State: Ready}
}

// AwaitsConsumer is the status of a claim that is bound only when a pod uses it.
func AwaitsConsumer() Status { return is(Ready, "will be bound when a pod first uses it") }

func claim(o Fields, find Finder) Status {
	switch o.Text("status", "phase") {
	case "Bound":
		return is(Ready, "bound")
	case "Lost":
		return terminal("its volume is lost")
	}
	if class := o.Text("spec", "storageClassName"); class != "" && Unclaimed(o) {
		if find(Ref{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass", Name: class}).Text("volumeBindingMode") == "WaitForFirstConsumer" {
			return AwaitsConsumer()
		}
	}
	return is(Progressing, "not bound to a volume")
}

// Unclaimed reports whether neither a volume nor a node has been chosen for a claim.
func Unclaimed(claim Fields) bool {
	return claim.Text("spec", "volumeName") == "" && claim.Text("metadata", "annotations", "volume.kubernetes.io/selected-node") == ""
}

func volume(o Fields) Status {
	switch o.Text("status", "phase") {
	case "Failed":
		return Status{State: Failed, Reason: join(": ", "the volume failed", o.Map("status").explanation())}
	case "", "Pending":
		return is(Progressing, "not available yet")
	}
	return Status{State: Ready}
}
