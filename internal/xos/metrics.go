package xos

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"davit.dev/davit/internal/document"
)

// publishMetrics adds to those of controller-runtime, and returns a function that takes them away.
func (s *synchronizer) publishMetrics() func() {
	collector := prometheus.CollectorFunc(s.collect)
	if err := metrics.Registry.Register(collector); err != nil {
		s.Log.Warn("the synchronizer's metrics are not published", "cause", err.Error())
	}
	return func() { metrics.Registry.Unregister(collector) }
}

func (s *synchronizer) collect(out chan<- prometheus.Metric) {
	single := func(name, help string, kind prometheus.ValueType, value int64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), kind, float64(value))
	}
	counts := s.pull.stream.Counts()
	single("davit_pod_events_unsent", "Pod events that the broker has yet to acknowledge.", prometheus.GaugeValue, counts.Unsent)
	single("davit_pod_events_sent_total", "Pod events that the broker has acknowledged.", prometheus.CounterValue, counts.Sent)
	single("davit_pod_event_gaps_total", "Times that the watch of pods could not resume.", prometheus.CounterValue, counts.Gaps)
	single("davit_events_dropped_total", "Events that were given up.", prometheus.CounterValue, s.producer.Dropped())

	records := prometheus.NewDesc("davit_xos_records", "Records by kind and backend_code.", []string{"kind", "code"}, nil)
	for kind := range s.models {
		byCode := map[code]int{inProgress: 0, inSync: 0, failed: 0}
		for _, r := range s.list(kind, "", "", "") {
			byCode[codeOf(document.Field[map[string]any](r.Object, "status"))]++
		}
		for c, count := range byCode {
			out <- prometheus.MustNewConstMetric(records, prometheus.GaugeValue, float64(count), kind, strconv.Itoa(int(c)))
		}
	}
}
