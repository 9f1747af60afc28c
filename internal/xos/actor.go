package xos

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/metadata"

	"davit.dev/davit/deploy"
	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/wait"
)

// Account is the ServiceAccount, in a record's namespace, as which the server
// acts for the record. It is also the name of the ClusterRole that is shipped for it.
const Account = "davit-sync"

func userOf(namespace string) string { return serviceaccount.MakeUsername(namespace, Account) }

// actor holds the client and the watches that one namespace's records share.
type actor struct {
	*cluster.Client
	tracker *wait.Tracker
	drift   *drift
}

func (s *synchronizer) actor(namespace string) (*actor, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.actors[namespace]; a != nil {
		return a, nil
	}
	client, err := s.server.Impersonate(userOf(namespace))
	if err != nil {
		return nil, err
	}
	client.Namespace = namespace
	lister, err := metadata.NewForConfigAndClient(client.Config, client.HTTP)
	if err != nil {
		return nil, err
	}
	a := &actor{Client: client, tracker: wait.NewTracker(s.lifetime, client), drift: newDrift(s, lister)}
	s.actors[namespace] = a
	return a, nil
}

var refusalPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(cannot \w+ resource "([a-z0-9/-]+)" in API group "([a-z0-9.-]*)" ` +
		`(?:in the namespace "([a-z0-9-]+)"|at the cluster scope))`)
})

// explainRefusal turns RBAC's refusal of the namespace's account into the
// command that grants the right. Refusals travel as text through deployments.
func explainRefusal(text, namespace string) (string, bool) {
	_, text, _ = strings.Cut(text, `User "`+userOf(namespace)+`" `)
	match := refusalPattern().FindStringSubmatch(text)
	if match == nil {
		return "", false
	}
	refusal, resource, apiGroup, target := match[1], match[2], match[3], match[4]
	// RBAC counts a Namespace as inside itself, but making one is cluster-wide.
	kind, scope := "clusterrole", ""
	if target != "" && resource != "namespaces" {
		kind, scope = "role", " -n "+target
	}
	name, subject := Account+"-"+namespace, " --serviceaccount="+namespace+":"+Account
	command := fmt.Sprintf("kubectl create %sbinding %s%s --clusterrole=%s%s", kind, name, scope, Account, subject)
	if !shippedRoleCovers(apiGroup, resource) {
		resource = strings.TrimSuffix(resource+"."+apiGroup, ".")
		name += "-" + strings.ReplaceAll(resource, "/", "-")
		const verbs = "get,list,watch,create,update,patch,delete"
		command = fmt.Sprintf("kubectl create %s %s%s --verb=%s --resource=%s", kind, name, scope, verbs, resource) +
			fmt.Sprintf(" && kubectl create %sbinding %s%s --%s=%s%s", kind, name, scope, kind, name, subject)
	}
	return fmt.Sprintf("forbidden: ServiceAccount %s/%s %s. An administrator can grant it with: %s",
		namespace, Account, refusal, command), true
}

func shippedRoleCovers(apiGroup, resource string) bool {
	for _, rule := range deploy.SyncRole().Rules {
		if slices.Contains(rule.APIGroups, apiGroup) && slices.Contains(rule.Resources, resource) {
			return true
		}
	}
	return false
}
