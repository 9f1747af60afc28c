package provision

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
)

// drainTime lets a container answer the requests that it already has.
const drainTime = 3 * time.Second

// remove returns no report once the child is gone from its parent.
func (c *childController) remove(ctx context.Context, child *object, job *driver.Job, touched bool) driver.Report {
	self := api.Ref{Kind: c.kind, Name: child.GetName()}
	users, err := c.children(ctx, child.GetNamespace(), byNeed, self.Kind+"/"+self.Name)
	if err != nil {
		return explain(err)
	}
	for i := range users {
		if spec, _ := specOf[api.Child](&users[i]); slices.Contains(spec.Needs, self) {
			return driver.Report{Reason: driver.Waiting, Message: "it goes after " + title(&users[i]), Again: soon}
		}
	}
	host, err := get(ctx, c.cache, api.KindHost, child.GetNamespace(), job.Parent.Host)
	if !touched || apierrors.IsNotFound(err) || says(host, api.AnnotationAbandon) {
		return driver.Report{}
	}
	drains := job.Container != nil && !job.Container.Trial && job.Working && !says(child, annotationNoDrain)
	if left := drainTime - time.Since(child.GetDeletionTimestamp().Time); drains && left > 0 {
		return driver.Report{Reason: driver.Waiting, Message: "draining", Again: left}
	}
	// A volume that can still be reached may hold writes that its server does not have yet.
	unflushed := false
	if err = c.connect(ctx, job); err == nil {
		err = c.driver.Remove(ctx, job)
		unflushed = job.Volume != nil
	}
	if err == nil || !unflushed && c.parentIsLeaving(ctx, child, job) {
		return driver.Report{}
	}
	report := explain(err)
	report.Message = "cannot remove it yet: " + report.Message
	return report
}

// parentIsLeaving reports whether the child is in a VM that is being removed, and takes it along.
func (c *childController) parentIsLeaving(ctx context.Context, child *object, job *driver.Job) bool {
	if len(job.Parent.VMs) == 0 || len(job.Needs) == 0 {
		return false
	}
	parent, err := get(ctx, c.cache, api.KindVM, child.GetNamespace(), job.Needs[0].Name)
	return apierrors.IsNotFound(err) || err == nil && deleting(parent)
}
