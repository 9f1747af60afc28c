package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
)

// manyRemovals is the most that a run may prune unasked, if that is half the release.
const manyRemovals = 5

// takenForLibrary names a skipped program whose objects would be pruned. A manifest with a field left unset looks just like a library.
func (d deployment) takenForLibrary(plan *deploy.Plan) string {
	if len(d.skipped) == 0 || len(plan.Removals()) == 0 {
		return ""
	}
	for _, entry := range plan.Inventory() {
		// By name alone, since the last run may have been from another directory.
		sameFile := func(skip manifest.Skip) bool { return filepath.Base(skip.Path) == filepath.Base(entry.File) }
		if entry.Dropped && manifest.IsProgram(entry.File) && slices.ContainsFunc(d.skipped, sameFile) {
			return entry.File
		}
	}
	return ""
}

func (d deployment) confirm(plan *deploy.Plan, record *release.Release) error {
	removals := plan.Removals()
	library := d.takenForLibrary(plan)
	if d.flags.yes || !d.deleting && library == "" && (len(removals) <= manyRemovals || len(removals) < plan.Spared()) {
		return nil
	}
	question := fmt.Sprintf("this deletes %d of the %d objects of release %s", len(removals), len(record.Inventory), record.ID)
	if len(removals) > 0 {
		question += ": " + deploy.Abridge(removals)
	}
	if library != "" {
		question += fmt.Sprintf(". %s used to give objects and is now skipped as a library; 'davit render' on it shows why", library)
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return fmt.Errorf("%s. Nothing was changed; pass --yes if that is what you mean", question)
	}
	d.cmd.PrintErr(diag.Printable(question), "\nGo on? [y/N] ")
	answers := make(chan string, 1)
	go func() { // a read cannot be cancelled, and ends with the process
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-d.cmd.Context().Done():
	}
	return errors.New("not confirmed, so nothing was changed")
}
