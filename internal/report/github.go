package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"davit.dev/davit/internal/diag"
)

// GitHub writes findings as workflow commands, which GitHub Actions shows as annotations.
func GitHub(w io.Writer, r Result) error {
	message := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\n", "%0A", ":", "%3A", ",", "%2C")
	out := bufio.NewWriter(w)
	for _, f := range r.Findings {
		place := ""
		if f.File != "" {
			place = "file=" + property.Replace(diag.Printable(f.File)) + ","
		}
		if f.Line > 0 {
			place += fmt.Sprintf("line=%d,", f.Line)
		}
		if f.Column > 0 {
			place += fmt.Sprintf("col=%d,", f.Column)
		}
		// The writer keeps its first error for Flush.
		_, _ = fmt.Fprintf(out, "::%s %stitle=%s::%s\n", f.Severity, place,
			property.Replace(f.Rule), message.Replace(diag.Printable(withFix(f))))
	}
	return out.Flush()
}
