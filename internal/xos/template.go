package xos

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// templateAnnotation holds the hash of the namespace and spec that a pod was made from.
const templateAnnotation = group + "/template"

// template is the pod that an instance's records describe.
type template struct {
	pod  *corev1.Pod
	hash string
	// needs are the records whose objects must exist first.
	needs []record
}

func (p *pass) templateOf(instance record) (*template, error) {
	slice, err := p.follow(instance, "slice")
	if err != nil {
		return nil, err
	}
	domain, err := p.follow(slice, "trust_domain")
	if err != nil {
		return nil, err
	}
	image, err := p.follow(instance, "image")
	if err != nil {
		return nil, err
	}
	if image.text("kind") != "container" {
		return nil, failure("%s has kind %s, and a pod needs kind container", image, image.text("kind"))
	}
	t := &template{needs: []record{domain}, pod: &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: domain.name(), Name: instance.name(), Labels: map[string]string{
			namespaceLabel: p.GetNamespace(), sliceLabel: asLabel(slice.GetName()),
		}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: asLabel(instance.name()), Image: imageReference(image), Command: instance.texts("command"),
		}}},
	}}
	if slice.text("service") != "" {
		service, err := p.follow(slice, "service")
		if err != nil {
			return nil, err
		}
		t.pod.Labels[serviceLabel] = asLabel(service.GetName())
		if len(validation.IsValidLabelValue(service.name())) == 0 {
			t.pod.Labels[upstreamServiceLabel] = service.name()
		}
	}
	if slice.text("principal") != "" {
		principal, err := p.followInDomain(t, slice, "principal")
		if err != nil {
			return nil, err
		}
		t.pod.Spec.ServiceAccountName = principal.name()
	}
	if err := p.addMounts(t, instance); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(t.pod.Spec)
	t.hash = digest(t.pod.Namespace + "/" + string(encoded))
	t.pod.Annotations = map[string]string{templateAnnotation: t.hash}
	return t, err
}

// followInDomain follows a link to something that the pod can use only in its own namespace.
func (p *pass) followInDomain(t *template, from record, link string) (record, error) {
	r, err := p.follow(from, link)
	if err != nil {
		return r, err
	}
	domain, err := p.follow(r, "trust_domain")
	if err != nil {
		return r, err
	}
	if domain.name() != t.pod.Namespace {
		return r, failure("%s is in the trust domain %s, but the pod is in %s", r, domain.name(), t.pod.Namespace)
	}
	t.needs = append(t.needs, r)
	return r, nil
}

func (p *pass) addMounts(t *template, instance record) error {
	spec := &t.pod.Spec
	for _, mount := range append(p.linking(kindConfigMount, "service_instance", instance), p.linking(kindSecretMount, "service_instance", instance)...) {
		link := "config"
		if mount.GetKind() == kindSecretMount {
			link = "secret"
		}
		source, err := p.followInDomain(t, mount, link)
		if err != nil {
			return err
		}
		volume := corev1.Volume{Name: asLabel(source.name())}
		if link == "config" {
			volume.ConfigMap = &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: source.name()}}
		} else {
			volume.Secret = &corev1.SecretVolumeSource{SecretName: source.name()}
			if slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name && v.ConfigMap != nil }) {
				volume.Name = uniqueLabel(source.name(), "secret/"+source.name())
			}
		}
		if !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			spec.Volumes = append(spec.Volumes, volume)
		}
		container := &spec.Containers[0]
		if slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == mount.text("mount_path") }) {
			return failure("%s has the mount_path %s, as does another mount of this instance", mount, mount.text("mount_path"))
		}
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: mount.text("mount_path"), SubPath: mount.text("sub_path")})
	}
	return nil
}

func imageReference(image record) string {
	switch tag := image.text("tag"); {
	case tag == "":
		return image.name()
	case strings.Contains(tag, ":") && !strings.Contains(tag, "@"):
		return image.name() + "@" + tag
	default:
		return image.name() + ":" + tag
	}
}

// splitImage is the reverse of imageReference. A colon before the last slash is a registry's port.
func splitImage(reference string) (name, tag string) {
	name, sum, _ := strings.Cut(reference, "@")
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		name, tag = name[:colon], name[colon+1:]
	}
	return name, strings.Trim(tag+"@"+sum, "@")
}

// syncPodInput holds an Image, a Slice or a mount back until its instances
// that have run are ready with it. Otherwise a bundle in which only that
// record changed would look ready with its old pods.
func syncPodInput(p *pass) error {
	if p.state.codeAt(p.GetGeneration()) == inSync {
		return nil
	}
	var instances []record
	switch p.GetKind() {
	case kindImage:
		instances = p.linking(kindInstance, "image", p.record)
	case kindSlice:
		instances = p.linking(kindInstance, "slice", p.record)
	default:
		instance, err := p.follow(p.record, "service_instance")
		if err != nil {
			return err
		}
		instances = append(instances, instance)
	}
	for _, instance := range instances {
		if !instance.active() {
			continue
		}
		status := p.statusOf(instance)
		if status["has_run"] != true {
			continue
		}
		t, err := p.templateOf(instance)
		switch c := code(field[int64](status, "backend_code")); {
		case err != nil:
			return err
		case status["pod_template_hash"] != t.hash:
			return waiting("waiting for %s to take up the change", instance)
		case c != inSync:
			return outcome{code: c, text: fmt.Sprintf("%s: %s", instance, status["backend_status"])}
		}
	}
	return nil
}
