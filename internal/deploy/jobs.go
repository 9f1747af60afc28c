package deploy

import (
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/release"
)

// jobOutcome is Succeeded or Failed for a Job that has ended, and otherwise empty.
func jobOutcome(job map[string]any) release.Status {
	for _, condition := range mapsAt(job, "status", "conditions") {
		switch {
		case condition["status"] != "True":
		case condition["type"] == "Complete" || condition["type"] == "SuccessCriteriaMet":
			return release.Succeeded
		case condition["type"] == "Failed" || condition["type"] == "FailureTarget":
			return release.Failed
		}
	}
	return ""
}

// recallJob uses the inventory's memory of a Job, which outlasts the Job, so that it runs once.
func (p *Plan) recallJob(it *item) []diag.Finding {
	it.entry.Digest = release.DigestOf(it.desired["spec"])
	before := p.previous[it.identity()]
	same := before.Digest == it.entry.Digest
	if it.action == Unchanged || it.action == Change {
		it.entry.Outcome = jobOutcome(it.live.Object)
		// After a rollback the live Job is a later revision's, and this one has had its run.
		if same && before.Outcome == release.Succeeded && it.action == Change && !inSpec(it) {
			p.skipJob(it, "it ran earlier")
		}
		return nil
	}
	expires := document.Field[any](it.desired, "spec", "ttlSecondsAfterFinished") != nil
	switch {
	case p.options.Rollback:
		p.skipJob(it, "a rollback runs no Job")
	case !same:
	case before.Outcome == release.Failed && expires && !p.options.Recreate:
		it.action = Skip
		finding := it.source.Finding(diag.Error, "metadata.name", "job-failed", it.String()+" failed when it last ran, and has not changed since")
		finding.Fix = "--recreate runs it again"
		return []diag.Finding{finding}
	case before.Outcome == release.Succeeded:
		p.skipJob(it, "it finished earlier")
	case before.Outcome == "" && before.UID != "" && expires:
		p.skipJob(it, "it ended earlier, and expired before its outcome was seen")
		it.entry.Outcome = ""
	}
	return nil
}

func (p *Plan) skipJob(it *item, why string) {
	it.action, it.remarks, it.entry.Outcome = Skip, []string{"not run again: " + why}, release.Succeeded
}

// inSpec reports whether the live Job's spec is the desired one, whatever its labels.
func inSpec(it *item) bool {
	desired, live := withEntries(it.desired), withEntries(it.live.Object)
	owned := withEntries(ownedFields(live))
	delete(owned, "f:metadata")
	desired["metadata"] = map[string]any{"name": it.Name}
	return inSyncWith(desired, live, owned)
}
