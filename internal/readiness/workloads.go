package readiness

const notObserved = "its controller has not seen this version yet"

func podsReady(ready, wanted int64) Status {
	switch {
	case ready < wanted:
		return is(Progressing, "%d of %d pods ready", ready, wanted)
	case wanted == 0:
		return is(Ready, "scaled to zero")
	}
	return is(Ready, "%d of %d pods ready", wanted, wanted)
}

func deployment(o Fields) Status {
	if !o.Observed() {
		return is(Progressing, notObserved)
	}
	if o.At("spec", "paused") == true {
		return is(Suspended, "the rollout is paused")
	}
	wanted, status := o.Replicas(), o.Map("status")
	updated, all, available := status.Count("updatedReplicas"), status.Count("replicas"), status.Count("availableReplicas")
	if updated == wanted && all == wanted && available >= wanted {
		return podsReady(available, wanted)
	}
	if progress := o.Condition("Progressing"); progress.Text("reason") == "ProgressDeadlineExceeded" {
		return terminal(progress.explanation())
	}
	switch {
	case all > updated:
		// Old pods count as available, so that number would flatter the rollout.
		return is(Progressing, "%d of %d pods updated, %d old still running", updated, wanted, all-updated)
	case all > wanted:
		return is(Progressing, "scaling down from %d pods to %d", all, wanted)
	}
	return podsReady(min(available, updated), wanted)
}

func replicaSet(o Fields) Status {
	if !o.Observed() {
		return is(Progressing, notObserved)
	}
	if all := o.Count("status", "replicas"); all > o.Replicas() {
		return is(Progressing, "scaling down from %d pods to %d", all, o.Replicas())
	}
	return podsReady(o.Count("status", "availableReplicas"), o.Replicas())
}

func statefulSet(o Fields) Status {
	if !o.Observed() {
		return is(Progressing, notObserved)
	}
	wanted, status := o.Replicas(), o.Map("status")
	if all := status.Count("replicas"); all > wanted {
		return is(Progressing, "scaling down from %d pods to %d", all, wanted)
	}
	ready, updated := status.Count("readyReplicas"), status.Count("updatedReplicas")
	if o.Count("spec", "minReadySeconds") > 0 {
		ready = status.Count("availableReplicas")
	}
	if ready < wanted || updated >= wanted {
		return podsReady(ready, wanted)
	}
	partition := o.Count("spec", "updateStrategy", "rollingUpdate", "partition")
	switch {
	case o.Text("spec", "updateStrategy", "type") == "OnDelete":
		return onDelete(wanted, updated)
	case updated < wanted-partition:
		return is(Progressing, "%d of %d pods updated", updated, wanted-partition)
	}
	return is(Ready, "%d of %d pods ready; the partition holds %d at the old version", wanted, wanted, wanted-updated)
}

func daemonSet(o Fields) Status {
	if !o.Observed() {
		return is(Progressing, notObserved)
	}
	status := o.Map("status")
	wanted, updated, available := status.Count("desiredNumberScheduled"), status.Count("updatedNumberScheduled"), status.Count("numberAvailable")
	switch {
	case wanted == 0:
		return is(Ready, "no node is eligible, so it runs no pods")
	case available < wanted || updated >= wanted:
		return podsReady(available, wanted)
	case o.Text("spec", "updateStrategy", "type") == "OnDelete":
		return onDelete(wanted, updated)
	}
	return is(Progressing, "%d of %d pods updated", updated, wanted)
}

func onDelete(wanted, updated int64) Status {
	return is(Ready, "%d of %d pods ready; %d keep the old version until deleted (OnDelete)", wanted, wanted, wanted-updated)
}

func job(o Fields) Status {
	// FailureTarget comes first, while the remaining pods are being stopped.
	for _, name := range []string{"Failed", "FailureTarget"} {
		if failed := o.Condition(name); failed.holds() {
			return terminal(join(": ", "the Job failed", failed.explanation()))
		}
	}
	if o.Condition("Complete").holds() {
		return is(Ready, "completed")
	}
	if o.At("spec", "suspend") == true {
		return is(Suspended, "the Job is suspended")
	}
	completions, ok := o.Int("spec", "completions")
	if !ok {
		completions = 1
	}
	status := is(Progressing, "%d of %d completed", o.Count("status", "succeeded"), completions)
	if failed := o.Count("status", "failed"); failed > 0 {
		return is(Progressing, "%s, %d failed", status.Reason, failed)
	}
	return status
}

func cronJob(o Fields) Status {
	if o.At("spec", "suspend") == true {
		return is(Suspended, "the schedule is suspended")
	}
	return Status{State: Ready}
}
