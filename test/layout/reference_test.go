package layout_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

func TestCommandReferenceIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Commands\n\nGenerated from the program's help by `go test ./test/layout -update`.\n")
	describe(t, &page, nil)

	path := filepath.Join(testkit.Root(), "docs", "commands.md")
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, _ := os.ReadFile(path); string(stored) != page.String() {
		t.Error("docs/commands.md is stale: run go test ./test/layout -update")
	}
}

func describe(t *testing.T, page *strings.Builder, command []string) {
	help, name := testkit.Run(t, append(command, "--help")...).Stdout, strings.Join(append([]string{"davit"}, command...), " ")
	fmt.Fprintf(page, "\n## %s\n\n```text\n%s```\n", name, help)
	_, listing, isGroup := strings.Cut(help, "Available Commands:\n")
	if !isGroup && !strings.Contains(help, "Examples:") {
		t.Errorf("the help of %s has no example", name)
	}
	listing, _, _ = strings.Cut(listing, "\n\n")
	for line := range strings.Lines(listing) {
		if child := strings.Fields(line)[0]; child != "help" && child != "completion" {
			describe(t, page, append(command[:len(command):len(command)], child))
		}
	}
}

func TestShellCompletion(t *testing.T) {
	if offered := testkit.Run(t, "__complete", "apply", "--sand").Stdout; !strings.HasPrefix(offered, "--sandbox") {
		t.Errorf("offered %q", offered)
	}
}

func TestLinksInDocsLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md"))
	link := regexp.MustCompile(`\]\(([\w./-]+)[#)]`)
	for _, page := range append(pages, filepath.Join(testkit.Root(), "README.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), string(match[1]))); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			}
		}
	}
}
