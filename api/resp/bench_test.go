package resp

import (
	"fmt"
	"io"
	"testing"
)

const benchKeys = 1000

// roundTrips return functions that check benchKeys keys, half of them absent.
func roundTrips(t testing.TB) map[string]func() {
	c := start(t).dial()
	c.play("BF.RESERVE f 0.01 1000000 => +OK", false)
	var singles string
	multi := []string{"BF.MEXISTS", "f"}
	for i := range benchKeys {
		key := fmt.Sprintf("key:%010d", i)
		singles, multi = singles+encode("BF.EXISTS", "f", key), append(multi, key)
	}
	trip := func(commands string, size int) func() {
		request, reply := []byte(commands), make([]byte, size)
		return func() {
			if _, err := c.Write(request); err != nil {
				t.Fatal(err)
			}
			if _, err := io.ReadFull(c, reply); err != nil {
				t.Fatal(err)
			}
		}
	}
	trip(encode(append([]string{"BF.MADD"}, multi[1:2+benchKeys/2]...)...), len("*500\r\n")+4*benchKeys/2)()
	return map[string]func(){"EXISTS": trip(singles, 4*benchKeys), "MEXISTS": trip(encode(multi...), len("*1000\r\n")+4*benchKeys)}
}

func TestChecksDoNotAllocatePerKey(t *testing.T) {
	for name, trip := range roundTrips(t) {
		if allocations := testing.AllocsPerRun(100, trip); allocations > 10 {
			t.Errorf("%s of %d keys allocates %v times", name, benchKeys, allocations)
		}
	}
}

func BenchmarkChecks(b *testing.B) {
	for name, trip := range roundTrips(b) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				trip()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/benchKeys, "ns/key")
		})
	}
}
