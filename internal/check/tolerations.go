package check

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/resource"
)

// tolerationsDroppedSince is the first minor version that drops a device request's tolerations
// while their feature gate is off. The linked code drops them when it emulates an earlier one too.
const tolerationsDroppedSince = 35

// keepingTolerations runs prepare, and puts back the tolerations that the emulated version would have kept.
func keepingTolerations(object runtime.Object, prepare func()) {
	var requests []resource.DeviceRequest
	switch object := object.(type) {
	case *resource.ResourceClaim:
		requests = object.Spec.Devices.Requests
	case *resource.ResourceClaimTemplate:
		requests = object.Spec.Spec.Devices.Requests
	}
	if len(requests) == 0 || emulation.current.Minor() >= tolerationsDroppedSince {
		prepare()
		return
	}
	kept := map[*[]resource.DeviceToleration][]resource.DeviceToleration{}
	for _, request := range requests {
		if request.Exactly != nil {
			kept[&request.Exactly.Tolerations] = request.Exactly.Tolerations
		}
		for i, option := range request.FirstAvailable {
			kept[&request.FirstAvailable[i].Tolerations] = option.Tolerations
		}
	}
	prepare()
	for place, tolerations := range kept {
		*place = tolerations
	}
}
