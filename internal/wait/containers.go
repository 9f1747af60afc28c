package wait

import (
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	"davit.dev/davit/api/runtime"
	"davit.dev/davit/internal/readiness"
)

// containersOf is the typed status that events carry for a pod.
func containersOf(pod *corev1.Pod) *anypb.Any {
	if pod == nil || len(pod.Status.ContainerStatuses) == 0 {
		return nil
	}
	all := &runtime.ContainerWaitStatus{IsReady: readiness.PodReady(pod)}
	for _, container := range pod.Status.InitContainerStatuses {
		all.Initializers = append(all.Initializers, containerOf(pod, container))
	}
	for _, container := range pod.Status.ContainerStatuses {
		all.Containers = append(all.Containers, containerOf(pod, container))
	}
	packed, _ := anypb.New(all) // fails only on text that is not UTF-8, which the server refuses
	return packed
}

func containerOf(pod *corev1.Pod, container corev1.ContainerStatus) *runtime.ContainerUnitWaitStatus {
	status := &runtime.Diagnostics{RestartCount: container.RestartCount, IsReady: container.Ready}
	ended := container.LastTerminationState.Terminated
	switch state := container.State; {
	case state.Running != nil:
		status.State, status.Started, ended = runtime.Diagnostics_RUNNING, timestamppb.New(state.Running.StartedAt.Time), nil
	case state.Terminated != nil:
		status.State, status.Started, ended = runtime.Diagnostics_TERMINATED, timestamppb.New(state.Terminated.StartedAt.Time), state.Terminated
	case state.Waiting != nil:
		status.State, status.WaitingReason = runtime.Diagnostics_WAITING, state.Waiting.Reason
	}
	if ended != nil {
		status.TerminatedReason, status.ExitCode, status.Crashed = ended.Reason, ended.ExitCode, ended.ExitCode != 0
	}
	reference := &runtime.ContainerReference{
		UniqueId:       pod.Namespace + "/" + pod.Name + "/" + container.Name,
		HumanReference: pod.Name + "/" + container.Name,
		Kind:           runtime.ContainerKind_SUPPORT,
	}
	if container.Name == pod.Spec.Containers[0].Name {
		reference.Kind = runtime.ContainerKind_PRIMARY
	}
	return &runtime.ContainerUnitWaitStatus{Reference: reference, Name: container.Name, Status: status}
}
