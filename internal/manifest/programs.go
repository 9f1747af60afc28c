package manifest

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
)

// programSet knows how the Pkl and Nickel files of one run use each other,
// which is what tells a library or a template from a manifest.
type programSet struct {
	// importers maps a file's real path to the programs that import or amend it.
	importers   func() map[string][]string
	evaluations sync.Map // real path to func() (evaluation, error)
}

func newProgramSet(units []unit) *programSet {
	return &programSet{importers: sync.OnceValue(func() map[string][]string {
		importers := map[string][]string{}
		reference := regexp.MustCompile(`\b(?:import\*?|amends|extends)\s*\(?\s*"([^"\n]+)"`)
		for _, u := range units {
			if !IsProgram(u.path) {
				continue
			}
			source, _ := readFile(u.path) // The file's own turn reports what is wrong with it.
			for _, match := range reference.FindAllSubmatch(source, -1) {
				target := string(match[1])
				if !filepath.IsAbs(target) {
					target = filepath.Join(filepath.Dir(u.path), target)
				}
				targets := []string{target}
				if strings.Contains(string(match[1]), "*") {
					targets, _ = filepath.Glob(target)
				}
				for _, target := range targets {
					if target = config.RealPath(target); target != config.RealPath(u.path) {
						importers[target] = append(importers[target], u.path)
					}
				}
			}
		}
		return importers
	})}
}

func (s *programSet) evaluate(ctx context.Context, path string) (evaluation, error) {
	once, _ := s.evaluations.LoadOrStore(config.RealPath(path), sync.OnceValues(func() (evaluation, error) { return evaluate(ctx, path) }))
	return once.(func() (evaluation, error))()
}

// takenOver returns the objects of the programs that import file, directly or
// not. One that file imports in turn does not count, so that one of the two keeps the object.
func (s *programSet) takenOver(ctx context.Context, file File) ([]*Object, error) {
	var objects []*Object
	for _, path := range s.users(file.Path) {
		if slices.Contains(s.users(path), file.Path) {
			continue
		}
		result, err := s.evaluate(ctx, path)
		if err != nil {
			return nil, err
		}
		given, _ := result.objects(File{Path: path, Kind: file.Kind, APIVersion: file.APIVersion})
		objects = append(objects, given...)
	}
	return objects, nil
}

func (s *programSet) users(path string) []string {
	users := []string{path}
	for i := 0; i < len(users); i++ {
		for _, importer := range s.importers()[config.RealPath(users[i])] {
			if !slices.Contains(users, importer) {
				users = append(users, importer)
			}
		}
	}
	return users[1:]
}

func (e evaluation) objects(file File) ([]*Object, []diag.Finding) {
	if e.failure != nil {
		return nil, []diag.Finding{e.failure.finding(file.Path)}
	}
	var batch Batch
	for _, value := range e.values {
		file.collect(value, "", &batch)
	}
	return batch.Objects, batch.Findings
}
