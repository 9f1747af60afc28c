package lint

import (
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

// scaler is a HorizontalPodAutoscaler.
type scaler struct {
	*subject
	target     groupKind
	targetName string
}

func (f *facts) addScaler(o *manifest.Object, about *subject) {
	ref := mapAt(o.Content, "spec", "scaleTargetRef")
	target := groupKind{groupOf(stringAt(ref, "apiVersion")), stringAt(ref, "kind")}
	// Any other group has kinds of its own, of which nothing is known here.
	if target.kind != "" && slices.Contains([]string{"", "apps", "batch", "extensions"}, target.group) {
		f.scalers = append(f.scalers, scaler{about, target, stringAt(ref, "name")})
	}
}

func scalable(kind string) bool {
	return kind == "Deployment" || kind == "StatefulSet" || kind == "ReplicaSet" || kind == "ReplicationController"
}

func (f *facts) scaleTargets() (findings []diag.Finding) {
	if len(f.scalers) == 0 {
		return nil
	}
	workloads := map[qualified][]*pods{}
	for i, p := range f.pods {
		workloads[p.qualified()] = append(workloads[p.qualified()], &f.pods[i])
	}
	for _, s := range f.scalers {
		var kinds []string
		defined := false
		for _, p := range workloads[qualified{s.namespace, s.targetName}] {
			defined = defined || p.kind == s.target.kind
			if scalable(p.kind) && f.related(s.subject, p.subject) {
				kinds = append(kinds, p.kind)
			}
		}
		slices.Sort(kinds)
		kinds = slices.Compact(kinds)
		report := func(field, message, fix string) {
			findings = warn(findings, s.Object(), "spec.scaleTargetRef."+field, "scale-target", message, fix)
		}
		switch {
		case !defined && kinds != nil:
			actual := strings.Join(kinds, " or ")
			report("kind", fmt.Sprintf("%s is a %s, not a %s", s.targetName, actual, s.target.kind), choices(kinds))
		case slices.Contains([]string{"DaemonSet", "Job", "CronJob", "Pod"}, s.target.kind):
			report("kind", fmt.Sprintf("a %s cannot be scaled", s.target.kind), "")
		case defined && scalable(s.target.kind) && s.target.kind != "ReplicationController" && s.target.group != "apps":
			message := fmt.Sprintf("%s %s is in apps/v1, so the autoscaler will not find it", s.target.kind, s.targetName)
			report("apiVersion", message, "write `apiVersion: apps/v1`")
		}
	}
	return findings
}
