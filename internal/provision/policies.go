package provision

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/topology"
)

// reconcilePolicy only reports: deployments read the policy themselves.
func (s *store) reconcilePolicy(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	policies, err := s.list(ctx, api.KindPolicy, request.Namespace)
	at := slices.IndexFunc(policies, func(o object) bool { return o.GetName() == request.Name })
	if err != nil || at < 0 {
		return reconcile.Result{}, err
	}
	var contents []map[string]any
	for _, policy := range policies {
		contents = append(contents, policy.Object)
	}
	_, problems := topology.ReadSurroundings(contents)
	report := driver.Report{Reason: driver.Ready}
	if lines := topology.Errors(problems[at]); len(lines) > 0 {
		report = stalled(lines...)
	}
	policy := policies[at].DeepCopy()
	return retry(reconcile.Result{}, s.saveStatus(ctx, policy, statusOf(policy), statusOf(policy).with(policy.GetGeneration(), report)))
}

// reconcileNetworkPolicy reports a rule ready once every firewall of the namespace has it.
func (s *store) reconcileNetworkPolicy(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	policy, err := get(ctx, s.cache, api.KindNetworkPolicy, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	rule, err := specOf[api.NetworkPolicy](policy)
	if err != nil {
		return reconcile.Result{}, err
	}
	deployments, err := s.list(ctx, api.KindDeployment, request.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	report := driver.Report{Reason: driver.Ready, Message: fmt.Sprintf("deployments that enforce it: %d", len(deployments))}
	var models []*topology.Model
	var behind []string
	for i := range deployments {
		deployment := &deployments[i]
		if statusOf(deployment).Policies[policy.GetName()] != policy.GetGeneration() && !deleting(deployment) {
			behind = append(behind, deployment.GetName())
		}
		if model, _, err := topology.Read(deployment.Object, topology.Surroundings{}); err == nil {
			models = append(models, model)
		}
	}
	if len(behind) > 0 {
		report = waiting("waiting for the firewalls of the deployment " + slices.Min(behind))
	}
	before := statusOf(policy)
	if lines := topology.Errors(topology.CheckNetworkPolicy(rule, models)); len(lines) > 0 {
		report = stalled(lines...)
		// The deployment with the names may be a moment behind.
		if before.ObservedGeneration != policy.GetGeneration() || time.Since(before.condition().LastTransitionTime.Time) < settleTime {
			report.Reason, report.Again = driver.Waiting, settleTime
		}
	}
	return retry(reconcile.Result{RequeueAfter: report.Again}, s.saveStatus(ctx, policy, before, before.with(policy.GetGeneration(), report)))
}
