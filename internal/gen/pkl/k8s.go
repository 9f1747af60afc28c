package pkl

import (
	"path"
	"slices"
	"strings"

	"davit.dev/davit/internal/schema"
)

func (p *printer) k8sURI(module string) string {
	return quote("package://pkg.pkl-lang.org/pkl-k8s/k8s@" + p.K8sVersion + "#/" + module + ".pkl")
}

// k8sModule returns the module of pkl-k8s that declares a type, for the types
// that have had the same home in every release from 1.0.1 on; else "".
func k8sModule(t *schema.Type) string {
	name := t.ShortID()
	among := func(prefix, names string) bool {
		return t.ID == prefix+name && slices.Contains(strings.Fields(names), name)
	}
	switch {
	case among("io.k8s.apimachinery.pkg.apis.meta.v1.", "LabelSelector ObjectMeta"):
		return "apimachinery/pkg/apis/meta/v1/" + name
	case among("io.k8s.api.core.v1.", `ContainerPort EnvFromSource EnvVar EphemeralContainer ExecAction HTTPGetAction Lifecycle
		LocalObjectReference NodeSelector NodeSelectorTerm ObjectReference PersistentVolumeClaimSpec PodSpec PodTemplateSpec Probe
		ResourceRequirements SELinuxOptions SeccompProfile SecurityContext TCPSocketAction Toleration TypedLocalObjectReference
		Volume VolumeDevice VolumeMount`):
		return "api/core/v1/" + name
	case among("io.k8s.api.core.v1.", `Affinity Container HostAlias NodeAffinity PodAffinity PodAffinityTerm PodAntiAffinity
		PodDNSConfig PodReadinessGate PodSecurityContext TopologySpreadConstraint`):
		return "api/core/v1/PodSpec"
	case among("io.k8s.api.networking.v1.", "NetworkPolicyEgressRule NetworkPolicyIngressRule NetworkPolicyPeer NetworkPolicyPort"):
		return "api/networking/v1/NetworkPolicy"
	}
	return ""
}

// k8sName is how a module that imports a type's home refers to it.
func k8sName(t *schema.Type) string {
	if module := path.Base(k8sModule(t)); module != t.ShortID() {
		return module + "." + t.ShortID()
	}
	return t.ShortID()
}

func (p *printer) importType(_, kubernetes *schema.Type) bool {
	module := k8sModule(kubernetes)
	if module != "" && !slices.Contains(p.imports, module) {
		p.imports = append(p.imports, module)
	}
	return module != ""
}
