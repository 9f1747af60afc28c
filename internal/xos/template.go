package xos

import (
	"encoding/json"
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
	container := &t.pod.Spec.Containers[0]
	for _, kind := range []struct{ name, link string }{{kindConfigMount, "config"}, {kindSecretMount, "secret"}} {
		for _, mount := range p.linking(kind.name, "service_instance", instance) {
			source, err := p.followInDomain(t, mount, kind.link)
			if err != nil {
				return err
			}
			path := mount.text("mount_path")
			if slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == path }) {
				return failure("%s has the mount_path %s, as does another mount of this instance", mount, path)
			}
			container.VolumeMounts = append(container.VolumeMounts,
				corev1.VolumeMount{Name: t.addVolume(source), MountPath: path, SubPath: mount.text("sub_path")})
		}
	}
	return nil
}

// addVolume returns the name of the one volume of a ConfigMap or a Secret. ConfigMaps must come first.
func (t *template) addVolume(source record) string {
	spec, volume := &t.pod.Spec, corev1.Volume{Name: asLabel(source.name())}
	sameName := func(other corev1.Volume) bool { return other.Name == volume.Name }
	if source.GetKind() == kindConfigMap {
		volume.ConfigMap = &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: source.name()}}
	} else {
		volume.Secret = &corev1.SecretVolumeSource{SecretName: source.name()}
		if i := slices.IndexFunc(spec.Volumes, sameName); i >= 0 && spec.Volumes[i].ConfigMap != nil {
			volume.Name = uniqueLabel(source.name(), "secret/"+source.name())
		}
	}
	if !slices.ContainsFunc(spec.Volumes, sameName) {
		spec.Volumes = append(spec.Volumes, volume)
	}
	return volume.Name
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
