package check

import (
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	clientfeatures "k8s.io/client-go/features"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/component-base/featuregate"
	"k8s.io/kubernetes/pkg/capabilities"
)

// The versions of Kubernetes that the linked code can stand for.
const (
	Oldest = "1.34"
	Newest = "1.37"
)

// Supports reports whether a version, such as "1.34" or "v1.34.3-eks-1", can be checked against.
func Supports(kubeVersion string) bool {
	_, err := parseVersion(kubeVersion)
	return err == nil
}

func parseVersion(text string) (*version.Version, error) {
	parsed, err := version.ParseMajorMinor(text)
	if err != nil || parsed.LessThan(version.MustParse(Oldest)) || parsed.GreaterThan(version.MustParse(Newest)) {
		return nil, fmt.Errorf("cannot check against Kubernetes %q: the version must be from %s to %s", text, Oldest, Newest)
	}
	return parsed, nil
}

// emulation guards the settings that Kubernetes' code keeps for the whole process.
var emulation struct {
	sync.RWMutex
	current *version.Version
}

// emulate holds those settings at a version until release is called. Checks
// for one version run together; those for another wait. It must not be nested.
func emulate(target *version.Version) (release func()) {
	emulation.RLock()
	if emulation.current != nil && emulation.current.Minor() == target.Minor() {
		return emulation.RUnlock
	}
	emulation.RUnlock()
	// The check that switches runs alone, so that it cannot lose its turn.
	emulation.Lock()
	if emulation.current == nil {
		capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
		clientfeatures.ReplaceFeatureGates(clientGates{feature.DefaultMutableFeatureGate.DeepCopy()})
	}
	effective, gates := compatibility.DefaultComponentGlobalsRegistry.ComponentGlobalsOrRegister(
		basecompatibility.DefaultKubeComponent, compatibility.DefaultBuildEffectiveVersion(), feature.DefaultMutableFeatureGate)
	effective.SetEmulationVersion(target)
	// This fails only for gates set by flags, and davit sets none.
	runtime.Must(gates.(interface {
		SetEmulationVersionWithLogger(logr.Logger, *version.Version) error
	}).SetEmulationVersionWithLogger(logr.Discard(), target))
	emulation.current = target
	return emulation.Unlock
}

// clientGates keeps client-go, which would follow the server's gates, as it
// was: clients and controllers in this process must not change with a check.
type clientGates struct{ gates featuregate.FeatureGate }

func (g clientGates) Enabled(name clientfeatures.Feature) bool {
	return g.gates.Enabled(featuregate.Feature(name))
}

var newestMinor = sync.OnceValue(func() int { return int(version.MustParse(Newest).Minor()) })
