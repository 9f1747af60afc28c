package check

import (
	"cmp"
	"context"
	"slices"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/topology"
)

func isProvisioning(object *manifest.Object) bool { return object.GVK().Group == provision.Group }

// checkTogether applies the rules that span a bundle's provisioning records.
func (c *Checker) checkTogether(objects []*manifest.Object) (findings []diag.Finding) {
	namespaces := map[string][]*manifest.Object{}
	for _, object := range objects {
		if isProvisioning(object) {
			namespace := cmp.Or(object.Namespace(), c.options.Namespace)
			namespaces[namespace] = append(namespaces[namespace], object)
		}
	}
	for _, neighbours := range namespaces {
		findings = append(findings, checkProvisioning(neighbours)...)
	}
	return findings
}

// checkProvisioning checks the provisioning records of one namespace together.
func checkProvisioning(objects []*manifest.Object) []diag.Finding {
	contents := make([]map[string]any, len(objects))
	for i, object := range objects {
		contents[i] = object.Content
	}
	around, problems := topology.ReadSurroundings(contents)

	models := make([]*topology.Model, len(objects))
	onAllCores(context.Background(), len(objects), func(i int) {
		if objects[i].Kind() == provision.KindDeployment {
			models[i], problems[i], _ = topology.Read(contents[i], around) // the schema reports what cannot be read
		}
	})
	deployments := slices.DeleteFunc(slices.Clone(models), func(m *topology.Model) bool { return m == nil })

	var claims topology.Claims
	var findings []diag.Finding
	for i, object := range objects {
		// These are warnings, since the cluster may hold what the files lack, and the files may be alternatives.
		var doubts []topology.Problem
		switch object.Kind() {
		case provision.KindDeployment:
			if models[i] != nil && len(topology.Errors(problems[i])) == 0 {
				doubts = append(claims.Add(models[i]), models[i].CheckImages()...)
			}
		case provision.KindNetworkPolicy:
			if rule, read := around.NetworkPolicies[object.Name()]; read && len(problems[i]) == 0 {
				doubts = topology.CheckNetworkPolicy(rule, deployments)
			}
		case provision.KindSnapshot:
			if snapshot, err := provision.Decode[provision.Snapshot](object.Content["spec"]); err == nil {
				problems[i], doubts = topology.CheckSnapshot(snapshot), topology.CheckSnapshotVolume(snapshot, deployments)
			}
		}
		for _, doubt := range doubts {
			doubt.Warning = true
			problems[i] = append(problems[i], doubt)
		}
		findings = append(findings, provisioningFindings(object, problems[i])...)
	}
	return findings
}

func provisioningFindings(object *manifest.Object, problems []topology.Problem) []diag.Finding {
	var findings []diag.Finding
	for _, problem := range problems {
		severity := diag.Error
		if problem.Warning {
			severity = diag.Warning
		}
		findings = append(findings, object.Finding(severity, problem.Field, problem.Rule, problem.Message))
	}
	return findings
}
