package bench

import "testing"

// BenchmarkRender has kubectl read and print plain files, which it does to label them without a cluster.
func BenchmarkRender(b *testing.B) {
	for _, format := range formats {
		for _, size := range appSizes {
			b.Run(format.name+"/"+size.name, func(b *testing.B) {
				path := format.write(b, b.TempDir(), size.units)
				other := floor(script(format.expand, path)...)
				if format.expand == "" {
					other = peer("kubectl", "label", "--local", "-o", "yaml", "-f", path, "a=b")
				}
				race(b, size.runs, davit(b, "render", path), other)
			})
		}
	}
}
