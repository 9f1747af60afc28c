package deploy

import (
	"context"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	utilwait "k8s.io/apimachinery/pkg/util/wait"
)

// brokenWebhook returns the bundle's Service, if err says that a webhook behind it could not be called.
func (p *Plan) brokenWebhook(err error) *item {
	if err == nil || !strings.Contains(err.Error(), "failed calling webhook") && !strings.Contains(err.Error(), "conversion webhook for") {
		return nil
	}
	address := regexp.MustCompile(`https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc`).FindStringSubmatch(err.Error())
	if address == nil {
		return nil
	}
	return p.byID[identity{serviceKind, address[2], address[1]}]
}

// writeBlocked waits for the workloads behind the Services, and then writes what their webhooks held up.
func (p *Plan) writeBlocked(ctx context.Context, blocked []*item, services map[*item]bool) error {
	backends := where(p.items, func(it *item) bool {
		for service := range services {
			if it.progress == committed && it.stage() == workloads && it.groupKind() != jobKind && serves(it, service) {
				return true
			}
		}
		return false
	})
	if err := p.await(ctx, backends); err != nil {
		return err
	}
	sortByStage(blocked)
	for group := range byStage(blocked) {
		err := each(ctx, group, func(it *item) error {
			// Nothing can be watched for the moment when endpoints and certificates have reached the server.
			return utilwait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
				err := p.write(ctx, it)
				if p.brokenWebhook(err) == nil {
					return true, p.failed(ctx, it, err)
				}
				it.progress = notSent
				p.waiting(it, p.redact(err.Error()))
				return false, nil
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func serves(workload, service *item) bool {
	selector, _, _ := unstructured.NestedStringMap(service.desired, "spec", "selector")
	podLabels, found, _ := unstructured.NestedStringMap(workload.desired, "spec", "template", "metadata", "labels")
	if !found {
		podLabels, _, _ = unstructured.NestedStringMap(workload.desired, "metadata", "labels")
	}
	return workload.Namespace == service.Namespace && len(selector) > 0 && labels.SelectorFromSet(selector).Matches(labels.Set(podLabels))
}
