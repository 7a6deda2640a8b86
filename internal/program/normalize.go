package program

import (
	"bytes"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"
	"unsafe"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = '\ufeff'
	encodings     = "text must be UTF-8, or UTF-16 with a byte order mark"
)

// colorCode matches what a terminal's colors leave in text that was captured from it.
var colorCode = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

// normalize returns text as XLA's parser wants it: UTF-8 with no byte order mark, and lines that end in LF.
// Line numbers stay the same, and data does not change.
func normalize(data []byte) ([]byte, error) {
	// Unlike transform.Bytes, this copies nothing if nothing changes, and a program may have gigabytes of constants.
	decoded, _, err := transform.String(encoding.BOMOverride(transform.Nop), unsafe.String(unsafe.SliceData(data), len(data)))
	if err != nil {
		return nil, err
	}
	text := unsafe.Slice(unsafe.StringData(decoded), len(decoded))
	text = bytes.TrimRight(text, "\x00\x1a") // C's and DOS's ends of text.
	if bytes.IndexByte(text, '\x1b') >= 0 {
		text = colorCode.ReplaceAll(text, nil)
	}
	for _, lineEnd := range []string{"\r\n", "\r"} {
		if bytes.Contains(text, []byte(lineEnd)) {
			text = bytes.ReplaceAll(text, []byte(lineEnd), []byte("\n"))
		}
	}
	return text, nil
}

// plainSpaces replaces, outside strings and comments, the spaces that come with text pasted from
// a web page and the marks that come with files joined together. Bytes that are no character are an error there.
func plainSpaces(text []byte, stop *interrupt) ([]byte, error) {
	var plain []byte
	copied := 0
	for i := 0; i < len(text) && !stop.due(); {
		c := text[i]
		switch {
		case c == '"':
			i = endOfString(text, i)
		case c == '/':
			i = endOfComment(text, i)
		case c < utf8.RuneSelf && c != '\f' && c != '\v':
			i++
		default:
			r, size := utf8.DecodeRune(text[i:])
			if r == utf8.RuneError {
				return nil, errorAt(1+bytes.Count(text[:i], []byte("\n")), "the text is cut short within a character, or has another encoding: %s", encodings)
			}
			if unicode.IsSpace(r) || r == byteOrderMark || r == '\u200b' {
				plain = append(append(slices.Grow(plain, len(text)-copied), text[copied:i]...), ' ')
				copied = i + size
			}
			i += size
		}
	}
	if plain == nil {
		return text, nil
	}
	return append(plain, text[copied:]...), nil
}
