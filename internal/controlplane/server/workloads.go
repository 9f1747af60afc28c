package server

import (
	"context"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/scale"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/cronjob"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/endpoint"
	"k8s.io/kubernetes/pkg/controller/endpointslice"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/replication"
	"k8s.io/kubernetes/pkg/controller/statefulset"
	"k8s.io/kubernetes/pkg/controller/ttlafterfinished"
	"k8s.io/kubernetes/pkg/controller/volume/ephemeral"
	"k8s.io/kubernetes/pkg/controller/volume/persistentvolume"
	"k8s.io/kubernetes/pkg/controller/volume/pvcprotection"
	"k8s.io/kubernetes/pkg/controller/volume/pvprotection"
)

func addWorkloads(ctx context.Context, m *manager) error {
	core, apps, batch := m.informers.Core().V1(), m.informers.Apps().V1(), m.informers.Batch().V1()
	pods := core.Pods()
	deployments, err := deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), pods, m.client)
	if err != nil {
		return err
	}
	daemonSets, err := daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(), pods, core.Nodes(), m.client,
		flowcontrol.NewBackOff(time.Second, 15*time.Minute))
	if err != nil {
		return err
	}
	job.SyncJobBatchPeriod = 20 * time.Millisecond // the usual second would be most of a simulated Job's life
	jobs, err := job.NewController(ctx, m.client, pods, batch.Jobs(), nil, nil)
	if err != nil {
		return err
	}
	cronJobs, err := cronjob.NewControllerV2(ctx, batch.Jobs(), batch.CronJobs(), m.client)
	if err != nil {
		return err
	}
	m.add(deployments.Run)
	m.add(daemonSets.Run)
	m.add(jobs.Run)
	m.add(cronJobs.Run)
	m.add(replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), pods, m.client, replicaset.BurstReplicas).Run)
	m.add(replication.NewReplicationManager(ctx, pods, core.ReplicationControllers(), m.client, replication.BurstReplicas).Run)
	m.add(statefulset.NewStatefulSetController(ctx, pods, apps.StatefulSets(), core.PersistentVolumeClaims(), apps.ControllerRevisions(), m.client).Run)
	m.add(ttlafterfinished.New(ctx, batch.Jobs(), m.client).Run)
	return nil
}

func addDisruption(ctx context.Context, m *manager) error {
	scales, err := scale.NewForConfig(rest.CopyConfig(m.config), m.mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(m.client.Discovery()))
	if err != nil {
		return err
	}
	core, apps := m.informers.Core().V1(), m.informers.Apps().V1()
	m.add(disruption.NewDisruptionController(ctx, core.Pods(), m.informers.Policy().V1().PodDisruptionBudgets(), core.ReplicationControllers(),
		apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(), m.client, m.mapper, scales, m.client.Discovery()).Run)
	return nil
}

func addEndpoints(ctx context.Context, m *manager) error {
	const endpointsPerSlice, batch = 100, 100 * time.Millisecond
	core := m.informers.Core().V1()
	m.add(endpoint.NewEndpointController(ctx, core.Pods(), core.Services(), core.Endpoints(), m.client, batch).Run)
	m.add(endpointslice.NewController(ctx, core.Pods(), core.Services(), core.Nodes(), m.informers.Discovery().V1().EndpointSlices(),
		endpointsPerSlice, m.client, batch).Run)
	return nil
}

func addVolumes(ctx context.Context, m *manager) error {
	core := m.informers.Core().V1()
	claims, volumes := core.PersistentVolumeClaims(), core.PersistentVolumes()
	binder, err := persistentvolume.NewController(ctx, persistentvolume.ControllerParameters{
		KubeClient: m.client, SyncPeriod: 5 * time.Second, EnableDynamicProvisioning: true,
		VolumeInformer: volumes, ClaimInformer: claims, ClassInformer: m.informers.Storage().V1().StorageClasses(),
		PodInformer: core.Pods(), NodeInformer: core.Nodes(),
	})
	if err != nil {
		return err
	}
	claimProtection, err := pvcprotection.NewPVCProtectionController(klog.FromContext(ctx), claims, core.Pods(), m.client)
	if err != nil {
		return err
	}
	volumeProtection, err := pvprotection.NewPVProtectionController(klog.FromContext(ctx), volumes, m.client)
	if err != nil {
		return err
	}
	podClaims, err := ephemeral.NewController(ctx, m.client, core.Pods(), claims)
	if err != nil {
		return err
	}
	m.loops = append(m.loops, binder.Run)
	m.add(claimProtection.Run)
	m.add(volumeProtection.Run)
	m.add(podClaims.Run)
	return nil
}
