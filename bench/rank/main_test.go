package main

import (
	"strings"
	"testing"
)

func TestFurthestFromItsGoalComesFirst(t *testing.T) {
	jobs, err := read(strings.NewReader(`goos: linux
BenchmarkA/usual-2 	 1	 1.000 davit-s	 4.000 kube-b-s	 8.000 slow-s	 300 davit-MB	 3.000 baseline-s
BenchmarkA/tenfold-2 	 1	 30.00 davit-s	 120.0 kube-b-s
BenchmarkB/small-2 	 1	 1.500 davit-s	 1.000 floor-s	 1.200 kube-b-s
BenchmarkB/setup-2 	 1	 12 ns/op
`))
	var got strings.Builder
	if err != nil || table(&got, jobs) != nil {
		t.Fatal(err)
	}
	const want = `| A/tenfold | 30.000 | kube-b 4.0x |  | 3.00 |  |
| B/small | 1.500 | kube-b 0.8x | 1.000 | 1.50 |  |
| A/usual | 1.000 | kube-b 4.0x |  | 0.50 | 1.50 |
`
	if !strings.HasSuffix(got.String(), "--- |\n"+want) {
		t.Errorf("got:\n%s", &got)
	}
}
