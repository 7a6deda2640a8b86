package xlaffi

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// bufferTag is the parsed tag of an operand or result.
type bufferTag struct {
	rank        int
	exactRank   bool
	layout      layoutTag
	like, alias string
	noGrad, sum bool
}

// layoutTag is a declared layout. Its zero value declares none.
type layoutTag struct {
	declared     bool
	columnMajor  bool
	minorToMajor []int // set if the tag spells it out
}

// forRank lists the axes from minor to major. Row-major is the default.
func (l layoutTag) forRank(rank int) []int {
	if l.minorToMajor != nil {
		return slices.Clone(l.minorToMajor)
	}
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = rank - 1 - i
	}
	if l.columnMajor && rank >= 2 {
		axes[0], axes[1] = axes[1], axes[0]
	}
	return axes
}

func parseBufferTag(text string) (bufferTag, error) {
	var tag bufferTag
	seen := map[string]bool{}
	for _, option := range splitOptions(text) {
		key, value, _ := strings.Cut(option, "=")
		if seen[key] {
			return tag, fmt.Errorf("the tag has %q twice", key)
		}
		seen[key] = true
		var err error
		switch {
		case key == "rank":
			tag.rank, tag.exactRank, err = parseRank(value)
		case key == "layout":
			tag.layout, err = parseLayout(value)
		case key == "like" && value != "":
			tag.like = value
		case key == "alias" && value != "":
			tag.alias = value
		case option == "nograd":
			tag.noGrad = true
		case option == "sum":
			tag.sum = true
		default:
			err = fmt.Errorf("unknown tag option %q; a buffer takes rank=, layout=, like=, alias=, nograd and sum", option)
		}
		if err != nil {
			return tag, err
		}
	}
	if tag.like != "" && tag.alias != "" {
		return tag, errors.New("alias implies like; give only one")
	}
	if axes := tag.layout.minorToMajor; axes != nil {
		if len(axes) < tag.rank || tag.exactRank && len(axes) != tag.rank {
			return tag, fmt.Errorf("the layout has %d axes, which the rank does not allow", len(axes))
		}
		tag.rank, tag.exactRank = len(axes), true
	}
	return tag, nil
}

// splitOptions splits at the commas outside braces, and drops empty parts.
func splitOptions(text string) []string {
	inBraces := false
	var options []string
	start := 0
	for i, c := range text + "," {
		switch {
		case c == '{' || c == '}':
			inBraces = c == '{'
		case c == ',' && (!inBraces || i == len(text)):
			if option := strings.TrimSpace(text[start:i]); option != "" {
				options = append(options, option)
			}
			start = i + 1
		}
	}
	return options
}

func parseRank(text string) (rank int, exact bool, err error) {
	digits, orMore := strings.CutSuffix(text, "+")
	n, err := strconv.ParseUint(digits, 10, 8)
	if err != nil {
		return 0, false, fmt.Errorf("the rank is %q; expected a number such as 2, or 2+ for at least 2", text)
	}
	return int(n), !orMore, nil
}

func parseLayout(text string) (layoutTag, error) {
	if text == "rowmajor" || text == "colmajor" {
		return layoutTag{declared: true, columnMajor: text == "colmajor"}, nil
	}
	invalid := fmt.Errorf("the layout is %q; expected rowmajor, colmajor, or each axis once from minor to major, such as {0,1}", text)
	inner, opened := strings.CutPrefix(text, "{")
	inner, closed := strings.CutSuffix(inner, "}")
	if !opened || !closed {
		return layoutTag{}, invalid
	}
	parts := strings.Split(inner, ",")
	axes := make([]int, 0, len(parts))
	for _, part := range parts {
		axis, err := strconv.Atoi(strings.TrimSpace(part))
		if err != nil || axis < 0 || axis >= len(parts) || slices.Contains(axes, axis) {
			return layoutTag{}, invalid
		}
		axes = append(axes, axis)
	}
	return layoutTag{declared: true, minorToMajor: axes}, nil
}

// attrTag is the parsed tag of an attribute.
type attrTag struct {
	name        string
	optional    bool
	hasDefault  bool
	defaultText string
}

// parseAttrTag lets the default take the rest of the tag, so that it may contain commas.
func parseAttrTag(text string) (attrTag, error) {
	name, option, hasOption := strings.Cut(text, ",")
	tag := attrTag{name: name, optional: hasOption}
	if name == "" || strings.Contains(name, "=") {
		return tag, fmt.Errorf("the tag %q does not start with the attribute's name", text)
	}
	tag.defaultText, tag.hasDefault = strings.CutPrefix(option, "default=")
	if hasOption && !tag.hasDefault && option != "optional" {
		return tag, fmt.Errorf("unknown tag option %q; an attribute takes either optional or default=", option)
	}
	return tag, nil
}
