package readiness

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func pod(o Fields) Status {
	var typed corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o, &typed); err != nil {
		return is(Unknown, "not a valid Pod: %v", err)
	}
	status := is(Progressing, "not ready")
	switch {
	case typed.Status.Phase == corev1.PodSucceeded:
		return is(Ready, "completed")
	case typed.Status.Phase == corev1.PodFailed:
		status = terminal("the pod failed")
	case typed.Status.ObservedGeneration != 0 && typed.Status.ObservedGeneration < typed.Generation && typed.Spec.NodeName != "":
		return is(Progressing, "its node has not seen this version yet")
	case PodReady(&typed) && OneShot(&typed):
		return is(Progressing, "running")
	case PodReady(&typed):
		return is(Ready, "running")
	}
	if causes := PodCauses(&typed, nil); len(causes) > 0 {
		worst := slices.MaxFunc(causes, func(a, b Cause) int { return int(a.Outlook - b.Outlook) })
		if worst.Outlook >= RarelyHeals {
			status.State = Failed
		}
		status.Reason += ": " + worst.Label + "\n" + join(": ", worst.Text, worst.Said)
	}
	return status
}

// OneShot reports whether a pod is meant to run to an end.
func OneShot(pod *corev1.Pod) bool {
	return pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
}

// PodReady reports whether a pod's Ready condition holds.
func PodReady(pod *corev1.Pod) bool {
	return podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func podCondition(pod *corev1.Pod, name corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == name {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// Containers returns the statuses of a pod's init containers and containers.
func Containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}
