package server

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/profile"
)

func addScheduler(ctx context.Context, m *manager) error {
	defaults, err := latest.Default()
	if err != nil {
		return err
	}
	if m.simulated {
		// The one node stands for any number like it, so rules about what else is
		// on a node would fail workloads that have nothing wrong with them.
		plugins := &defaults.Profiles[0].Plugins.MultiPoint
		plugins.Enabled = slices.DeleteFunc(plugins.Enabled, func(plugin schedulerconfig.Plugin) bool {
			return slices.Contains([]string{names.InterPodAffinity, names.PodTopologySpread, names.NodePorts, names.NodeResourcesFit}, plugin.Name)
		})
		plugins.Enabled = append(plugins.Enabled, schedulerconfig.Plugin{Name: fitsAlone{}.Name()})
	}
	registry := frameworkruntime.Registry{
		fitsAlone{}.Name(): func(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) { return fitsAlone{}, nil },
	}
	broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: m.client.EventsV1()})
	// The scheduler has informers of its own, which leave out finished pods.
	informers := scheduler.NewInformerFactory(m.client, 0, nil)
	placer, err := scheduler.New(ctx, m.client, informers, nil, profile.NewRecorderFactory(broadcaster),
		scheduler.WithProfiles(defaults.Profiles...), scheduler.WithFrameworkOutOfTreeRegistry(registry), scheduler.WithPodMaxBackoffSeconds(1))
	if err != nil {
		return err
	}
	informers.Start(ctx.Done())
	m.loops = append(m.loops, func(ctx context.Context) {
		informers.WaitForCacheSync(ctx.Done())
		if placer.WaitForHandlersSync(ctx) == nil { // it fails only when ctx ends
			placer.Run(ctx)
		}
	})
	return broadcaster.StartRecordingToSinkWithContext(ctx)
}

// fitsAlone accepts a pod whose requests would fit the node if it were empty.
type fitsAlone struct{}

func (fitsAlone) Name() string { return "FitsAlone" }

func (fitsAlone) Filter(_ context.Context, _ fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	empty := framework.NewNodeInfo()
	empty.SetNode(node.Node())
	var reasons []string
	for _, lack := range noderesources.Fits(pod, empty, nil, noderesources.ResourceRequestsOptions{EnablePodLevelResources: true}) {
		reasons = append(reasons, lack.Reason)
	}
	if reasons == nil {
		return nil
	}
	return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, reasons...)
}
