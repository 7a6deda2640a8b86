package digest

import (
	"slices"
	"strings"
)

// Mentions returns what the text of a go.mod says about a module: the rest of each line that names it.
func Mentions(goMod []byte, module string) string {
	var mentions []string
	for line := range strings.Lines(string(goMod)) {
		line, _, _ = strings.Cut(line, "//")
		words := strings.Fields(strings.ReplaceAll(line, `"`, ""))
		if i := slices.Index(words, module); i >= 0 {
			mentions = append(mentions, strings.Join(words[i+1:], " "))
		}
	}
	slices.Sort(mentions)
	return strings.Join(mentions, "; ")
}
