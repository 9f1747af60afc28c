package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const contactTimeout = 10 * time.Second

// greet learns the server's version and time. It waits out throttling, but not
// an outage, since a cluster that was never reached is most often a wrong one.
func (c *Client) greet(ctx context.Context) error {
	var err error
	_ = Retry(ctx, func() error { // err is the outcome
		if err = c.readVersion(ctx); apierrors.IsTooManyRequests(err) {
			return err
		}
		return nil
	})
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("the cluster at %s refused your credentials; log in again", c.Host())
	} else if err != nil {
		return fmt.Errorf("cannot reach the cluster at %s: %w", c.Host(), err)
	}
	return nil
}

func (c *Client) readVersion(ctx context.Context) error {
	// The clock starts with the connection, since a credential plugin may first wait for a person to log in.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) {
		time.AfterFunc(contactTimeout, func() { cancel(fmt.Errorf("no answer in %s", contactTimeout)) })
	}})
	// client-go's requests do not show the answer's headers.
	address := c.Typed.Discovery().RESTClient().Get().AbsPath("/version").URL()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return apierrors.NewGenericServerResponse(response.StatusCode, "", schema.GroupResource{}, "", response.Status, seconds, false)
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		// The date is cut to the second, so that much of a difference is none.
		lead := time.Until(date)
		c.clockLead = max(lead, min(lead+time.Second, 0))
	}
	if err := json.NewDecoder(response.Body).Decode(&c.Version); err != nil {
		return fmt.Errorf("it is not a Kubernetes API server: %w", err)
	}
	return nil
}

// OnOurClock converts a time that the cluster wrote, so that it can be compared with time.Now.
func (c *Client) OnOurClock(stamp time.Time) time.Time { return stamp.Add(-c.clockLead) }

// Host is the server's address, without any password in it.
func (c *Client) Host() string {
	if address, err := url.Parse(c.Config.Host); err == nil && address.User != nil {
		return address.Redacted()
	}
	return c.Config.Host
}
