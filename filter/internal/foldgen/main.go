// Command foldgen prints the table behind the text-ci key type: a folding that
// equates whatever any of several collations, or Unicode's NFD, equates.
//
// It records how filter/fold.txt was made. Stored hashes depend on that file, so
// a table from newer data needs a new key type. The arguments were the output of
// this query on MariaDB 10.11, with general_ci, unicode_ci, unicode_520_ci and
// uca1400_ai_ci as NAME, in that order:
//
//	SELECT seq, HEX(WEIGHT_STRING(CONVERT(CHAR(seq USING utf32) USING utf8mb4) COLLATE utf8mb4_NAME))
//	FROM seq_0_to_196607 WHERE seq NOT BETWEEN 55296 AND 57343
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const (
	lastBMP = 0xFFFF

	// iotaSubscript is an iota to general_ci and nothing to the others. To honour
	// both would drop a common letter for the sake of a rare mark.
	iotaSubscript = 0x0345
)

// unlisted is what the weights of single characters do not show.
var unlisted = []equation{
	{"l\u00B7", "l"},           // Catalan
	{"\u0E4D\u0E32", "\u0E33"}, // Thai
	{"\u0ECD\u0EB2", "\u0EB3"}, // Lao
	{"\uFFFD", ""},             // weighs what the dropped characters above U+FFFF do
}

func main() {
	equations := slices.Clone(unlisted)
	for _, path := range os.Args[1:] {
		table, err := os.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		equations = append(equations, fromWeights(string(table))...)
	}
	for r := range rune(lastBMP) {
		if hangul := r >= 0xAC00 && r <= 0xD7A3; !hangul {
			equations = append(equations, equation{string(r), norm.NFD.String(string(r))})
		}
	}
	f := folding{}
	for _, e := range f.solve(equations) {
		log.Printf("not equated: %+q", e)
	}

	sources := map[string][]rune{}
	for _, r := range slices.Sorted(maps.Keys(f)) {
		to := slices.DeleteFunc(f.apply(string(r)), func(r rune) bool { return r > lastBMP })
		if r <= lastBMP || len(to) > 0 {
			sources[hex(to)] = append(sources[hex(to)], r)
		}
	}
	for _, to := range slices.Sorted(maps.Keys(sources)) {
		fmt.Printf("%s;%s\n", to, hex(sources[to]))
	}
}

func hex(runes []rune) string { return strings.Trim(fmt.Sprintf("%04X", runes), "[]") }

// weight matches one weight; those that UCA derives for ideographs have two halves.
var weight = regexp.MustCompile(`FB[0-9A-F]{6}|[0-9A-F]{4}`)

// fromWeights equates each character with the first ones that have its weights.
func fromWeights(table string) (equations []equation) {
	first := map[string]string{"": ""}
	var rows [][2]string
	for line := range strings.Lines(table) {
		number, weights, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		r, err := strconv.ParseInt(number, 10, 32)
		if err != nil {
			log.Fatal(err)
		}
		if weights == "FFFD" { // the older collations' one weight for all above U+FFFF
			continue
		}
		if r == iotaSubscript {
			weights = ""
		}
		rows = append(rows, [2]string{string(rune(r)), weights})
		if _, ok := first[weights]; !ok {
			first[weights] = string(rune(r))
		}
	}
	for _, row := range rows {
		character, weights := row[0], row[1]
		equations = append(equations, equation{character, first[weights]})
		parts := weight.FindAllString(weights, -1)
		for i, w := range parts {
			parts[i] = first[w]
		}
		if !slices.Contains(parts, "") {
			equations = append(equations, equation{character, strings.Join(parts, "")})
		}
	}
	return equations
}
