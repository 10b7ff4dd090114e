package filter_test

import (
	"fmt"
	"log"

	"github.com/bloomery-dev/bloomery/filter"
)

func ExampleStandard() {
	f, err := filter.NewStandard(filter.Config{Capacity: 1_000_000, ErrorRate: 0.01, KeyType: filter.Integer})
	if err != nil {
		log.Fatal(err)
	}
	if err := f.Add([]byte("42")); err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Check([]byte("0042")), f.Check([]byte("43")))
	f.Close()
	// Output: true false
}

func ExampleCounting() {
	f, err := filter.NewCounting(filter.Config{Capacity: 1000, ErrorRate: 0.001})
	if err != nil {
		log.Fatal(err)
	}
	keys := [][]byte{[]byte("apple"), []byte("pear")}
	if err := f.AddMany(keys); err != nil {
		log.Fatal(err)
	}
	if err := f.Remove(keys[0]); err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.CheckMany(keys))
	// Output: [false true]
}

func ExamplePlan() {
	shape, err := filter.Plan(100_000_000, 0.01)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(shape.Bytes()/1e6, "MB, or", filter.CountingBytes(shape)/1e6, "MB with counters")
	// Output: 127 MB, or 635 MB with counters
}

func ExampleKeyType_Canonical() {
	key, err := filter.TextCI.Canonical(nil, []byte("Ærøskøbing  "))
	fmt.Printf("%q %v\n", key, err)
	// Output: "aeroskobing" <nil>
}

// A filter is stored as its Config and, for each layer, its shape, salt, key
// count and bytes.
func ExampleStandardFrom() {
	original, err := filter.NewStandard(filter.Config{Capacity: 1000, ErrorRate: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	if err := original.Add([]byte("apple")); err != nil {
		log.Fatal(err)
	}

	stored := original.Layers()[0]
	layer, err := filter.NewLayer(stored.Shape(), stored.Salt())
	if err != nil {
		log.Fatal(err)
	}
	copy(layer.Bytes(), stored.Bytes())
	layer.Restored(stored.Keys())
	f := filter.StandardFrom(original.Config(), layer)

	fmt.Println(f.Check([]byte("apple")))
	// Output: true
}
