package programtest

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf16"
)

// Chain returns a program in which main is the first of n+1 functions that each call the next
// so many times. It maps an f32 scalar to itself.
func Chain(n, times int) string {
	var b strings.Builder
	name := "@main"
	for i := range n + 1 {
		fmt.Fprintf(&b, "func.func %s(%%x0: tensor<f32>) -> tensor<f32> {\n", name)
		if i == n {
			times = 0
		}
		for j := range times {
			fmt.Fprintf(&b, "%%x%d = call @f%d(%%x%d) : (tensor<f32>) -> tensor<f32>\n", j+1, i, j)
		}
		fmt.Fprintf(&b, "return %%x%d : tensor<f32>\n}\n", times)
		name = fmt.Sprintf("private @f%d", i)
	}
	return b.String()
}

// Nested returns a program whose regions nest n deep. It maps an s32 scalar to itself.
func Nested(n int) string {
	var b strings.Builder
	b.WriteString("func.func @main(%i: tensor<i32>) -> tensor<i32> {\n")
	result := "%i"
	for level := range n {
		fmt.Fprintf(&b, "%%r%d = \"stablehlo.case\"(%%i) ({\n", level)
	}
	for level := n - 1; level >= 0; level-- {
		fmt.Fprintf(&b, "stablehlo.return %s : tensor<i32>\n}) : (tensor<i32>) -> tensor<i32>\n", result)
		result = fmt.Sprintf("%%r%d", level)
	}
	fmt.Fprintf(&b, "return %s : tensor<i32>\n}\n", result)
	return b.String()
}

func wide(order binary.AppendByteOrder, text string) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

// Misencoded returns text in encodings that are refused.
func Misencoded(text string) map[string][]byte {
	wider := func(order binary.AppendByteOrder) (data []byte) {
		for _, r := range "\ufeff" + text {
			data = order.AppendUint32(data, uint32(r))
		}
		return data
	}
	return map[string][]byte{
		"UTF-16LE, no BOM":  wide(binary.LittleEndian, text),
		"UTF-16BE, no BOM":  wide(binary.BigEndian, text),
		"UTF-16, cut short": append(wide(binary.LittleEndian, "\ufeff"+text), 'x'),
		"UTF-32LE":          wider(binary.LittleEndian),
		"UTF-32BE":          wider(binary.BigEndian),
		"Latin-1 indents":   []byte(strings.ReplaceAll(text, "  ", "\xa0\xa0")),
	}
}

// Saved returns text in the forms in which editors, shells and web pages hand it over.
func Saved(text string) map[string][]byte {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string][]byte{
		"BOM":                []byte("\ufeff" + text),
		"CRLF":               []byte(crlf),
		"CR":                 []byte(strings.ReplaceAll(text, "\n", "\r")),
		"UTF-16LE":           wide(binary.LittleEndian, "\ufeff"+crlf),
		"UTF-16BE":           wide(binary.BigEndian, "\ufeff"+text),
		"trailing NUL":       []byte(text + "\x00"),
		"DOS end of file":    []byte(crlf + "\x1a"),
		"no-break indents":   []byte(strings.ReplaceAll(text, "  ", "\u00a0\u00a0")),
		"stray NUL":          []byte(strings.Replace(text, "  ", " \x00", 1)),
		"terminal colors":    []byte(strings.ReplaceAll(text, "func.func", "\x1b[1;34mfunc.func\x1b[0m")),
		"tabs":               []byte(strings.ReplaceAll(text, "  ", "\t")),
		"no last newline":    []byte(strings.TrimSpace(text)),
		"comments":           []byte(strings.ReplaceAll(text, "\n", " // \"é {[( stablehlo.custom_call @no()\n")),
		"Latin-1 in comment": []byte(text + "// caf\xe9\n"),
	}
}

// Lookalikes returns valid programs that negate an f32 scalar, and hold something that only looks
// like recursion, a forbidden operation or a missing entry.
func Lookalikes() map[string]string {
	negate := func(name, attributes, location string) string {
		return fmt.Sprintf("func.func @%s(%%x: tensor<f32>) -> tensor<f32> {\n%%y = stablehlo.negate %%x %s : tensor<f32> %s\n"+
			"return %%y : tensor<f32>\n}\n", name, attributes, location)
	}
	plain := negate("main", "", "")
	return map[string]string{
		"symbol in an attribute":   negate("main", "{my.origin = @main, my.list = [@main], my.nested = {callee = @main}}", ""),
		"names of attributes":      negate("main", "{stablehlo.infeed, func.func = 1, sdy.mesh, my.type = index}", ""),
		"one unit attribute":       negate("main", "{stablehlo.outfeed}", ""),
		"name in a location":       negate("main", "", `loc(fused["a", "stablehlo.infeed"("b"), "func.func"("c")])`),
		"name in a location alias": `#here = loc(fused["stablehlo.outfeed"("a")])` + "\n" + negate("main", "", "loc(#here)"),
		"quotes in a string":       negate("main", `{my.a = "\\", my.b = "\" stablehlo.infeed {"}`, ""),
		"escaped main":             negate(`"m\61in"`, "", ""),
		"nested module":            "module {\nmodule @inner {\nfunc.func private @main() {\nreturn\n}\n}\n" + plain + "}",
		"resources":                plain + "{-# dialect_resources: {} #-}",
		"generic form": `"func.func"() <{function_type = (tensor<f32>) -> tensor<f32>, sym_name = "m\61in"}> ({
^bb0(%x: tensor<f32>):
  %y = "stablehlo.negate"(%x) {my.origin = @main} : (tensor<f32>) -> tensor<f32>
  "func.return"(%y) : (tensor<f32>) -> ()
}) : () -> ()`,
	}
}
