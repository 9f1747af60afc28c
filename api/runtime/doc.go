// Package runtime holds the container statuses that orchestration events carry.
// It is generated together with package orchestration.
package runtime
