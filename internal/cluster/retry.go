package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// outageLimit is how long a request is retried: enough for an API server to restart.
const outageLimit = 90 * time.Second

// Retry repeats a call while the server is throttling or briefly away.
// Requests honour Retry-After themselves, but give up after ten tries.
func Retry(ctx context.Context, call func() error) error {
	deadline := time.Now().Add(outageLimit)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := call()
		if err == nil || ctx.Err() != nil || !transient(err) || time.Now().After(deadline) {
			return err
		}
		asked, _ := apierrors.SuggestsClientDelay(err)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(max(pause, time.Duration(asked)*time.Second)):
		}
	}
}

func transient(err error) bool {
	if errors.As(err, new(apierrors.APIStatus)) {
		return apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsServerTimeout(err) ||
			hasCode(err, http.StatusBadGateway) || hasCode(err, http.StatusGatewayTimeout) ||
			apierrors.IsInternalError(err) && etcdIsBusy(err)
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*net.OpError)) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) || utilnet.IsTimeout(err) ||
		strings.Contains(err.Error(), "http2: ") || strings.Contains(err.Error(), "stream error: ")
}

func hasCode(err error, code int32) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Code == code
}

// etcdIsBusy knows the passing troubles that the server hands on as a 500.
func etcdIsBusy(err error) bool {
	return slices.ContainsFunc([]string{"leader changed", "no leader", "request timed out", "too many requests"}, func(trouble string) bool {
		return strings.Contains(err.Error(), "etcdserver: "+trouble)
	})
}
