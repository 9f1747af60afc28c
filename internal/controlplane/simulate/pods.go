package simulate

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// syncPod moves a pod one step along its life. It leaves a status that someone
// else has written alone, so that a test can stage a failure.
func (s *simulator) syncPod(ctx context.Context, pod *corev1.Pod) error {
	// No other node will ever confirm a deletion, which would block a namespace's.
	if pod.Spec.NodeName != nodeName && pod.DeletionTimestamp == nil {
		return nil
	}
	pods := s.client.CoreV1().Pods(pod.Namespace)
	finished := podutil.IsPodTerminal(pod)
	var phase corev1.PodPhase
	switch {
	case pod.DeletionTimestamp != nil && finished:
		if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace == 0 {
			return nil // only finalizers hold it
		}
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	case finished:
		return nil
	case pod.DeletionTimestamp != nil:
		phase = corev1.PodSucceeded
	case len(pod.Status.ContainerStatuses) == 0 && pod.Status.Phase == corev1.PodPending:
		phase = corev1.PodRunning
	case !podutil.IsPodReady(pod):
		return nil
	case pod.Spec.RestartPolicy != corev1.RestartPolicyAlways:
		phase = corev1.PodSucceeded
	case pod.Status.ObservedGeneration != 0 && pod.Status.ObservedGeneration < pod.Generation:
		phase = corev1.PodRunning
	default:
		return nil
	}
	pod = pod.DeepCopy()
	s.report(pod, phase)
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// report fills in the status that a kubelet gives a healthy pod in that phase.
func (s *simulator) report(pod *corev1.Pod, phase corev1.PodPhase) {
	status, running := &pod.Status, phase == corev1.PodRunning
	status.Phase, status.ObservedGeneration = phase, pod.Generation
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	status.HostIP, status.HostIPs = nodeIP, []corev1.HostIP{{IP: nodeIP}}
	if status.PodIP == "" {
		status.PodIP = nodeIP
		if !pod.Spec.HostNetwork {
			status.PodIP = s.pods.next()
		}
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}

	set := func(condition corev1.PodConditionType, holds bool) {
		update := corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, ObservedGeneration: pod.Generation}
		if !holds {
			update.Status, update.Reason = corev1.ConditionFalse, "PodCompleted"
		}
		podutil.UpdatePodCondition(status, &update)
	}
	set(corev1.PodScheduled, true)
	set(corev1.PodReadyToStartContainers, running)
	set(corev1.PodInitialized, true)
	set(corev1.ContainersReady, running)
	set(corev1.PodReady, running)
	for _, gate := range pod.Spec.ReadinessGates {
		set(gate.ConditionType, true)
	}

	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, container := range pod.Spec.InitContainers {
		sidecar := container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
		report := containerStatus(pod, container, running && sidecar)
		report.Ready = report.Ready || !sidecar // as a finished init container is
		status.InitContainerStatuses = append(status.InitContainerStatuses, report)
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerStatus(pod, container, running))
	}
}

func containerStatus(pod *corev1.Pod, container corev1.Container, running bool) corev1.ContainerStatus {
	status := corev1.ContainerStatus{
		Name: container.Name, Image: container.Image, ContainerID: "simulated://" + string(pod.UID) + "-" + container.Name,
		Ready: running, Started: &running,
	}
	if running {
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: *pod.Status.StartTime}
	} else {
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: *pod.Status.StartTime, FinishedAt: metav1.Now()}
	}
	return status
}
