package filter

import (
	"regexp"
	"testing"
)

func TestTheFastTestOfAUUIDAgreesWithItsPattern(t *testing.T) {
	pattern := regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	for _, uuid := range []string{"09af09af-09af-09af-09af-09af09af09af", "99999999-ffff-9999-ffff-999999999999"} {
		for at := range len(uuid) {
			for c := range 256 {
				key := []byte(uuid)
				if key[at] = byte(c); isCanonicalUUID(key) != pattern.Match(key) {
					t.Fatalf("%q: got %v", key, isCanonicalUUID(key))
				}
			}
		}
	}
}
