package topology

import (
	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/document"
)

// Surroundings are the other objects of a deployment's namespace, by name. Any may be missing.
type Surroundings struct {
	// Policy is nil for the default one.
	Policy          *provision.Policy
	Hosts           map[string]provision.Host
	NetworkPolicies map[string]provision.NetworkPolicy
}

// ReadSurroundings reads the Hosts and policies among one namespace's objects, and
// returns each object's problems by its index. What the schema refuses is left out.
func ReadSurroundings(contents []map[string]any) (Surroundings, [][]Problem) {
	around := Surroundings{Hosts: map[string]provision.Host{}, NetworkPolicies: map[string]provision.NetworkPolicy{}}
	found := make([][]Problem, len(contents))
	var policies []int
	for i, content := range contents {
		name := document.Field[string](content, "metadata", "name")
		switch content["kind"] {
		case provision.KindHost:
			if host, err := provision.Decode[provision.Host](content["spec"]); err == nil {
				around.Hosts[name], found[i] = host, CheckHost(host)
			}
		case provision.KindNetworkPolicy:
			if rule, err := provision.Decode[provision.NetworkPolicy](content["spec"]); err == nil {
				around.NetworkPolicies[name], found[i] = rule, CheckNetworkPolicy(rule, nil)
			}
		case provision.KindPolicy:
			if policy, err := provision.Decode[provision.Policy](content["spec"]); err == nil {
				around.Policy, found[i], policies = &policy, CheckPolicy(policy), append(policies, i)
			}
		}
	}
	for _, i := range policies {
		if len(policies) > 1 {
			(*problems)(&found[i]).refuse("metadata.name", "duplicate-name",
				"a namespace may have one NestedProvisioningPolicy, and this one has %d", len(policies))
		}
	}
	return around, found
}
