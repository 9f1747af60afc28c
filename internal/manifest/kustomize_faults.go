package manifest

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/secret"
)

// buildFault places kustomize's error at the setting or the patch that causes it.
func (b *builder) buildFault(ctx context.Context, err error) diag.Finding {
	cause := kustomizeCause(err)
	fault, found := b.sources.knownFault(cause)
	if !found {
		fault = fileError(b.sources.root.file, "kustomize", cause, "")
		if at, found := b.failingSetting(ctx, cause); found {
			fault = at.layer.source.finding(at.path, "kustomize", cause)
		}
	}
	redactor := secret.NewRedactor(b.secrets...)
	fault.Excerpt = redactor.Redact(fault.Excerpt)
	fault.Message = strings.ReplaceAll(redactor.Redact(fault.Message), config.RealPath(".")+string(filepath.Separator), "")
	return fault
}

// kustomizeNoise matches what kustomize wraps a cause in: the layers on the way to it,
// its second try of a file as a directory, and addresses in memory.
var kustomizeNoise = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^.*recursed accumulation of (?:path|component) '[^']*': (?:accumulating resources: )?(?:accumulation err=')?|` +
		`^accumulating resources: (?:accumulation err=')?|': must build at directory: .*| &\{0x[0-9a-f]+ [^}]*\}`)
})

func kustomizeCause(err error) string { return kustomizeNoise().ReplaceAllString(err.Error(), "") }

// knownFault has better words for the commonest errors.
func (s *sources) knownFault(message string) (diag.Finding, bool) {
	for _, layer := range s.settings {
		if layer.content["helmCharts"] != nil && strings.Contains(message, "--enable-helm") {
			fault := layer.source.finding([]any{"helmCharts"}, "kustomize", "davit does not run Helm")
			fault.Fix = "kustomize build --enable-helm DIR | davit check -"
			return fault, true
		}
		for key := range layer.content {
			if strings.Contains(message, fmt.Sprintf("unknown field %q", key)) {
				return layer.source.finding([]any{key}, "kustomize", fmt.Sprintf("a kustomization has no field %q", key)), true
			}
		}
	}
	return s.unmatchedPatch(message)
}

func (s *sources) unmatchedPatch(message string) (diag.Finding, bool) {
	_, target, unmatched := strings.Cut(message, "failed to find unique target for patch ")
	for _, p := range s.patches {
		// Kustomize spells the target KIND.VERSION.GROUP/NAME.NAMESPACE.
		if o := p.merged; unmatched && o != nil && strings.HasPrefix(target, o.Kind()+".") &&
			strings.Contains(target, "/"+o.Name()+"."+cmp.Or(o.Namespace(), "[noNs]")) {
			fault := o.Finding(diag.Error, "metadata.name", "kustomize", "this patch does not match exactly one resource")
			fault.Fix = "give it the apiVersion, kind, name and namespace of the resource that it changes"
			return fault, true
		}
	}
	return diag.Finding{}, false
}
