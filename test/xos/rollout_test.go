package xos

func movedSlice(k kube) {
	k.record("TrustDomain here", "{}")
	k.record("TrustDomain there", "{}")
	k.record("Slice moved", "{trust_domain: here}")
	k.record("Image moved", "{}")
	k.record("KubernetesServiceInstance moved", "{slice: moved, image: moved}")
	k.status("KubernetesServiceInstance moved", "1 OK")
	k.record("Slice moved", "{trust_domain: there}")
	k.status("Slice moved", "1 OK")
	k.expect("pods there/moved", "{.status.phase}", "Running")
}

func renamedInputs(k kube) {
	const instance = "KubernetesServiceInstance renamed"
	k.record("TrustDomain renamed", "{}")
	k.record("Principal renamed", "{trust_domain: renamed}")
	k.record("KubernetesConfigMap renamed", "{trust_domain: renamed}")
	k.record("KubernetesSecret renamed", "{trust_domain: renamed}")
	k.record("KubernetesConfigVolumeMount renamed", "{service_instance: renamed, config: renamed, mount_path: /config}")
	k.record("KubernetesSecretVolumeMount renamed", "{service_instance: renamed, secret: renamed, mount_path: /secret}")
	k.record("Slice renamed", "{trust_domain: renamed, principal: renamed}")
	k.record("Image renamed", "{}")
	k.record(instance, "{slice: renamed, image: renamed}")
	k.status(instance, "1 OK")
	for kind, field := range map[string]string{
		"KubernetesConfigMap": "{.spec.volumes[0].configMap.name}",
		"KubernetesSecret":    "{.spec.volumes[1].secret.secretName}",
		"Principal":           "{.spec.serviceAccountName}",
	} {
		k.record(kind+" renamed", "{name: new, trust_domain: renamed}")
		k.status(kind+" renamed", "1 OK")
		k.expect("pods renamed/renamed", field+" {.status.phase}", "new Running")
	}
	k.record("TrustDomain renamed", "{name: renamed-again}")
	k.status("TrustDomain renamed", "1 OK")
	k.expect("pods renamed-again/renamed", "{.status.phase}", "Running")
}

func renamedDomain(k kube) {
	k.record("TrustDomain podless", "{}")
	k.record("KubernetesConfigMap podless", "{trust_domain: podless}")
	k.record("Service podless", "{}")
	k.record("Slice podless", "{trust_domain: podless, service: podless}")
	k.record("ServicePort podless", "{service: podless, internal_port: 80}")
	k.status("KubernetesConfigMap podless", "1 OK")
	k.status("ServicePort podless", "1 OK")
	k.await("services podless/podless", "{.spec.type}", "NodePort")
	k.record("TrustDomain podless", "{name: podless-again}")
	k.status("TrustDomain podless", "1 OK")
	k.expect("configmaps podless-again/podless", "{.metadata.name}", "podless")
	k.expect("services podless-again/podless", "{.spec.type}", "NodePort")
}
