package bench

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

// validators are the peers of check, given a path and a format of output. They need
// PEER_SCHEMAS to name a copy of flux-schema's catalogue (GROUP/kind_VERSION.json).
func validators(path, output string) []contender {
	schemas := os.Getenv("PEER_SCHEMAS")
	if schemas == "" {
		return nil
	}
	location := schemas + `/{{if eq .Group "v1"}}core{{else}}{{.Group}}{{end}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json`
	all := peer("kubeconform", "-strict", "-schema-location", location, "-output", output, path)
	if output != "junit" {
		all = append(all, peer("flux-schema", "validate", "-s", schemas, "-o", output, path)...)
	}
	return all
}

// lenient lets peers refuse some of what the server accepts.
func lenient(peers []contender) []contender {
	for i := range peers {
		peers[i].mayRefuse = true
	}
	return peers
}

// piped gives each contender what a line of shell prints, which has the path as $1.
func piped(line, path string, contenders []contender) []contender {
	for i, c := range contenders {
		contenders[i].command = script(line+` | "${@:2}"`, append([]string{path}, c.command...)...)
	}
	return contenders
}

func BenchmarkCheckInput(b *testing.B) {
	for _, format := range formats {
		for _, size := range appSizes {
			b.Run(format.name+"/"+size.name, func(b *testing.B) {
				path := format.write(b, b.TempDir(), size.units)
				switch format.name {
				case "yaml":
					race(b, size.runs, davit(b, "check", path), validators(path, "text"))
				case "json": // flux-schema reads no JSON
					peers := slices.DeleteFunc(validators(path, "text"), func(c contender) bool { return c.name == "flux-schema" })
					race(b, size.runs, davit(b, "check", path), peers)
				default:
					peers := slices.DeleteFunc(validators("-", "text"), func(c contender) bool { return c.name == "flux-schema" })
					race(b, size.runs, davit(b, "check", path), piped(format.expand, path, peers), floor(script(format.expand, path)...))
				}
			})
		}
	}
	for _, size := range appSizes {
		b.Run("stdin/"+size.name, func(b *testing.B) {
			var stream strings.Builder
			for i := range size.units {
				stream.WriteString("---\n" + named(app, i))
			}
			path := testkit.Write(b, filepath.Join(b.TempDir(), "all.yaml"), stream.String())
			race(b, size.runs, piped(`cat "$1"`, path, append(davit(b, "check", "-"), validators("-", "text")...)))
		})
	}
}

func BenchmarkCheckOutput(b *testing.B) {
	for _, output := range []struct{ own, nearest string }{{"json", "json"}, {"sarif", "json"}, {"junit", "junit"}, {"github", "text"}} {
		for _, size := range appSizes {
			b.Run(output.own+"/"+size.name, func(b *testing.B) {
				// One object in five has a fault to report.
				dir := b.TempDir()
				for i := range size.units {
					testkit.Write(b, filepath.Join(dir, strconv.Itoa(i)+".yaml"), strings.Replace(named(app, i), "replicas:", "replica:", 1))
				}
				all := append(davit(b, "check", "-o", output.own, dir), validators(dir, output.nearest)...)
				for i := range all {
					all[i].status = 1
				}
				race(b, size.runs, all)
			})
		}
	}
}

// BenchmarkCheckCorpus checks real objects: one, 10,000 and 100,000.
func BenchmarkCheckCorpus(b *testing.B) {
	dir := sharedWorkloads(b)
	files, _ := filepath.Glob(filepath.Join(dir, "many", "*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(b, err)
		for i := range 10 {
			renamed := strings.ReplaceAll(string(text), "\n  name: o", "\n  name: o"+strconv.Itoa(i)+"-")
			testkit.Write(b, filepath.Join(dir, "tenfold", strconv.Itoa(i), filepath.Base(file)), renamed)
		}
	}
	for i, size := range sizes(1, 10_000) {
		b.Run(size.name, func(b *testing.B) {
			path := filepath.Join(dir, []string{"one", "many", "tenfold"}[i])
			race(b, size.runs, davit(b, "check", path), lenient(validators(path, "text")))
		})
	}
}

// BenchmarkStart is what every command pays before its job begins.
func BenchmarkStart(b *testing.B) {
	race(b, 25, davit(b, "version"))
}

// start is the floor of a job that has no peer and waits for nothing.
func start(b *testing.B) []contender { return floor(testkit.Davit(b), "version") }
