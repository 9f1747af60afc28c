package provision

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/topology"
)

const (
	// settleTime is how long the objects of one apply may take to arrive, a policy among them.
	settleTime = 2 * time.Second

	restForEach, longestRest = 15 * time.Millisecond, time.Second
)

// deploymentController plans, and keeps a deployment's children as planned.
type deploymentController struct {
	*store
	refused sync.Map // types.NamespacedName to refusal
}

type refusal struct {
	generation int64
	since      time.Time
}

func (c *deploymentController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	deployment, err := get(ctx, c.cache, api.KindDeployment, request.Namespace, request.Name)
	if err != nil {
		c.refused.Delete(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := c.setFinalizer(ctx, deployment, finalizer, true); err != nil {
		return retry(reconcile.Result{}, err)
	}
	family, err := c.family(ctx, deployment)
	if err != nil {
		return reconcile.Result{}, err
	}
	before := statusOf(deployment)
	next := before
	var report driver.Report
	if deleting(deployment) {
		if gone, err := family.removeAll(ctx); err != nil {
			return retry(reconcile.Result{}, err)
		} else if gone {
			return retry(reconcile.Result{}, c.setFinalizer(ctx, deployment, finalizer, false))
		}
		report = family.summary(nil)
	} else if report, err = c.converge(ctx, family, &next); err != nil {
		return retry(reconcile.Result{}, err)
	}
	err = c.saveStatus(ctx, deployment, before, next.with(deployment.GetGeneration(), report))
	rest(ctx, family)
	return retry(reconcile.Result{RequeueAfter: report.Again}, err)
}

// rest lets news gather while many children are under way. Otherwise each would cost a plan, a
// status and a load of its firewall. It shrinks with their number, so the last is not kept waiting.
func rest(ctx context.Context, f *family) {
	var pause time.Duration
	for _, child := range f.observed {
		if !child.Ready {
			pause += restForEach
		}
	}
	select {
	case <-time.After(min(pause, longestRest)):
	case <-ctx.Done():
	}
}

func (c *deploymentController) converge(ctx context.Context, f *family, next *status) (driver.Report, error) {
	around, policies, errorLines, err := c.surroundings(ctx, f.deployment.GetNamespace())
	if err != nil {
		return driver.Report{}, err
	}
	model, problems, err := topology.Read(f.deployment.Object, around)
	if err != nil {
		return stalled(err.Error()), nil
	}
	errorLines = append(errorLines, topology.Errors(problems)...)
	if len(errorLines) == 0 {
		if errorLines, err = c.clashes(ctx, f.deployment, model, around); err != nil {
			return driver.Report{}, err
		}
	}
	if len(errorLines) > 0 {
		return c.refuse(f.deployment, errorLines), nil
	}
	c.refused.Delete(client.ObjectKeyFromObject(f.deployment))
	plan, err := model.Plan(f.observed)
	if err != nil {
		return stalled(err.Error()), nil
	}
	if err := f.bringTo(ctx, model, plan); err != nil {
		return driver.Report{}, err
	}
	report := f.summary(plan)
	next.Unenforced, next.Moved = plan.Unenforced, plan.Moved
	if report.Reason == driver.Ready {
		next.Version = model.Version
	}
	firewallBehind := func(child topology.Child) bool { return child.Kind == api.KindFirewall && !f.ready(child.Ref) }
	if !slices.ContainsFunc(plan.Children, firewallBehind) {
		next.Policies = policies
	}
	return report, nil
}

// refuse leaves the children as they are.
func (c *deploymentController) refuse(deployment *object, lines []string) driver.Report {
	key := client.ObjectKeyFromObject(deployment)
	known, _ := c.refused.Load(key)
	first, _ := known.(refusal)
	if first.generation != deployment.GetGeneration() {
		first = refusal{deployment.GetGeneration(), time.Now()}
		c.refused.Store(key, first)
	}
	report := stalled(lines[:min(len(lines), maxLines)]...)
	if left := settleTime - time.Since(first.since); left > 0 {
		report.Reason, report.Again = driver.Waiting, left
	}
	return report
}

// clashes lists what an older deployment of the namespace has already taken.
func (c *deploymentController) clashes(ctx context.Context, deployment *object, model *topology.Model, around topology.Surroundings) ([]string, error) {
	others, err := c.list(ctx, api.KindDeployment, deployment.GetNamespace())
	if err != nil {
		return nil, err
	}
	var claims topology.Claims
	for i := range others {
		other := &others[i]
		if !precedes(other, deployment) || deleting(other) {
			continue
		}
		if older, problems, err := topology.Read(other.Object, around); err == nil && len(topology.Errors(problems)) == 0 {
			claims.Add(older)
		}
	}
	return topology.Errors(claims.Add(model)), nil
}

func precedes(a, b *object) bool {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName())) < 0
}

// surroundings also returns the generation of each NetworkPolicy, and what is wrong with any policy.
func (s *store) surroundings(ctx context.Context, namespace string) (
	around topology.Surroundings, generations map[string]int64, errorLines []string, err error,
) {
	var contents []map[string]any
	generations = map[string]int64{}
	for _, kind := range []string{api.KindHost, api.KindPolicy, api.KindNetworkPolicy} {
		objects, err := s.list(ctx, kind, namespace)
		if err != nil {
			return around, nil, nil, err
		}
		for i := range objects {
			contents = append(contents, objects[i].Object)
			if kind == api.KindNetworkPolicy {
				generations[objects[i].GetName()] = objects[i].GetGeneration()
			}
		}
	}
	around, problems := topology.ReadSurroundings(contents)
	for i, content := range contents {
		// A rule that cannot be read must not be left out in silence, as it may be a deny.
		if other := (&object{Object: content}); other.GetKind() != api.KindHost {
			for _, line := range topology.Errors(problems[i]) {
				errorLines = append(errorLines, fmt.Sprintf("%s %s: %s", other.GetKind(), other.GetName(), line))
			}
		}
	}
	slices.Sort(errorLines)
	return around, generations, errorLines, nil
}
