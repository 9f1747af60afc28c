package cluster

import (
	"cmp"
	"context"
	"os"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Minor is the release that the server behaves as, such as "1.34".
func (c *Client) Minor() string {
	// Some providers add a plus sign.
	return cmp.Or(c.Version.EmulationMajor, c.Version.Major) + "." + strings.TrimSuffix(cmp.Or(c.Version.EmulationMinor, c.Version.Minor), "+")
}

// User is who the server takes us for or, if it will not say, who is logged in here.
func (c *Client) User(ctx context.Context) string {
	user := cmp.Or(os.Getenv("USER"), "unknown")
	_ = Retry(ctx, func() error {
		review, err := c.Typed.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err == nil {
			user = review.Status.UserInfo.Username
		}
		return err
	})
	return user
}

// IsSandbox reports whether the cluster is davit's own rehearsal, in which no container runs.
func (c *Client) IsSandbox(ctx context.Context) bool {
	_, err := c.Typed.CoreV1().ConfigMaps(metav1.NamespacePublic).Get(ctx, "davit-sandbox", metav1.GetOptions{})
	return err == nil
}
