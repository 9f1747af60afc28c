# Configuration kinds whose CRDs have a status that is written only on request
# or on trouble, so that its absence says nothing.
version: 1
rules:
- group: monitoring.coreos.com
  kinds: [AlertmanagerConfig, PodMonitor, Probe, PrometheusRule, ScrapeConfig, ServiceMonitor]
  readiness: {statusOptional: true}
- group: networking.istio.io
  readiness: {statusOptional: true}
- group: security.istio.io
  readiness: {statusOptional: true}
- group: telemetry.istio.io
  readiness: {statusOptional: true}
- group: cilium.io
  kinds: [CiliumClusterwideNetworkPolicy, CiliumNetworkPolicy]
  readiness: {statusOptional: true}
