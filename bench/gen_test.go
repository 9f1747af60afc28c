package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/testkit"
)

// BenchmarkGen runs each target of `davit gen` beside `cue get crd`, if cue is
// on PATH. cue takes one group at a time, so it runs once for each, two at a time.
func BenchmarkGen(b *testing.B) {
	for _, load := range []struct{ name, path string }{
		{"one", "seeds/flux/crd-v1alpha2.yaml"}, {"operator", "operators/cert-manager/crds"}, {"wide", "crds-wide"},
	} {
		b.Run(load.name, func(b *testing.B) {
			path, davit := testkit.Shared(b, "corpus", load.path), testkit.Davit(b)
			var peer [][]string
			if cue, err := exec.LookPath("cue"); err == nil {
				for group, files := range genFilesByGroup(b, path) {
					peer = append(peer, append([]string{cue, "get", "crd", "--group", group}, files...))
				}
			}
			for b.Loop() {
				cueWall, cueCPU := genMeasure(b, peer)
				b.ReportMetric(cueWall*1000, "cue-ms")
				for _, target := range []string{"pkl", "nickel", "go", "jsonschema"} {
					wall, cpu := genMeasure(b, [][]string{{davit, "gen", target, path, "--out", "."}})
					b.ReportMetric(wall*1000, target+"-ms")
					if peer != nil {
						b.ReportMetric(cueWall/wall, target+"-x-cue")
						b.ReportMetric(cueCPU/cpu, target+"-x-cpu-cue")
					}
				}
			}
		})
	}
}

func genFilesByGroup(b *testing.B, path string) map[string][]string {
	input, err := manifest.Load(b.Context(), []string{path}, manifest.Options{})
	if err != nil {
		b.Fatal(err)
	}
	files := map[string][]string{}
	for _, crd := range input.Objects() {
		spec, _ := crd.Content["spec"].(map[string]any)
		if group := fmt.Sprint(spec["group"]); !slices.Contains(files[group], crd.Position.File) {
			files[group] = append(files[group], crd.Position.File)
		}
	}
	return files
}

// genMeasure runs commands two at a time, each in an empty directory, and returns the median seconds of three rounds.
func genMeasure(b *testing.B, commands [][]string) (wall, cpu float64) {
	var walls, cpus []float64
	for range 3 {
		var runs errgroup.Group
		var used atomic.Int64
		runs.SetLimit(2)
		dirs := make([]string, len(commands))
		for i := range dirs {
			dirs[i] = b.TempDir()
		}
		start := time.Now()
		for i, args := range commands {
			runs.Go(func() error {
				cmd := exec.Command(args[0], args[1:]...)
				cmd.Dir = dirs[i]
				output, err := cmd.CombinedOutput()
				// cue cannot read every CRD.
				if err != nil && (cmd.ProcessState == nil || filepath.Base(args[0]) != "cue") {
					return fmt.Errorf("%w: %s", err, output)
				}
				used.Add(int64(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()))
				return nil
			})
		}
		if err := runs.Wait(); err != nil {
			b.Fatal(err)
		}
		walls, cpus = append(walls, time.Since(start).Seconds()), append(cpus, time.Duration(used.Load()).Seconds())
	}
	slices.Sort(walls)
	slices.Sort(cpus)
	return walls[1], cpus[1]
}
