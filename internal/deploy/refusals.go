package deploy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
)

// isDenied tells a lack of rights from admission's refusals, which have the same status.
func isDenied(err error) bool {
	return apierrors.IsUnauthorized(err) ||
		apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ") && strings.Contains(err.Error(), " resource ")
}

// isRefusal reports whether the server turned down the object itself.
func isRefusal(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || isDenied(err) {
		return false
	}
	// An object that does not fit its schema comes back as a 500.
	return status.Status().Code < 500 && !apierrors.IsTooManyRequests(err) || cluster.IsTooLarge(err) ||
		strings.Contains(err.Error(), "failed to create typed") || strings.Contains(err.Error(), "failed to convert new object")
}

// serverFindings places the server's refusal in the source.
func (p *Plan) serverFindings(it *item, err error) []diag.Finding {
	var findings []diag.Finding
	for _, cause := range causesIn(err) {
		if cause.Field != "" {
			findings = append(findings, it.source.Finding(diag.Error, cause.Field, "server", p.serverText(it, cause.Message)))
		}
	}
	if findings == nil {
		findings = append(findings, it.source.Finding(diag.Error, "", "server", p.serverText(it, err.Error())))
	}
	return findings
}

// serverText redacts, and cuts a long value, such as a whole pod template, that the server quotes in its own internal form.
func (p *Plan) serverText(it *item, message string) string {
	message = regexp.MustCompile(`(?s)^(Invalid value: )(?:[\w.\[\]]*\{.{200,}\}|\[.{200,}\]): `).ReplaceAllString(message, "$1")
	if it.live != nil {
		message = liveRedactor(it).Redact(message)
	}
	return p.redact(message)
}

func causesIn(err error) []metav1.StatusCause {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	return status.Status().Details.Causes
}

// serverWarning passes on what the offline check has not already said.
func (p *Plan) serverWarning(it *item, text string) {
	text = p.redact(text)
	if !slices.ContainsFunc(p.Warnings, func(f diag.Finding) bool { return strings.Contains(text, f.Message) }) {
		p.note(fmt.Sprintf("warning: %s: %s", it, text))
	}
}
