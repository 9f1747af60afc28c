package xos

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"davit.dev/davit/internal/cluster"
)

func TestAWriteThatFailedMayHaveBeenStored(t *testing.T) {
	var stored atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if stored.Store(string(body)); strings.Contains(string(body), "OK") {
			w.WriteHeader(http.StatusGatewayTimeout)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	client, err := cluster.ForConfig(t.Context(), &rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	r := newRecord(kindInstance)
	r.Object["status"] = map[string]any{"backend_status": "broken"}
	st := newState(&synchronizer{server: client, Options: Options{Log: slog.New(slog.DiscardHandler)}}, r)
	if err := st.write(t.Context(), map[string]any{"backend_status": "OK"}); err == nil {
		t.Fatal("the timeout was not reported")
	}
	if err := st.write(t.Context(), map[string]any{"backend_status": "broken"}); err != nil || !strings.Contains(stored.Load().(string), "broken") {
		t.Errorf("the server has %s, error %v", stored.Load(), err)
	}
}
