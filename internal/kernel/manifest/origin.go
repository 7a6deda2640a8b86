package manifest

// NoSourceTag is the build tag that leaves the text of the sources out of a program, and with it their check.
const NoSourceTag = "xlacall_nosource"

// Origin says what a package's code was made from.
type Origin struct {
	// Module is that of the package.
	Module string `json:"module"`
	// Constraint holds for each build that selects the files which were compiled.
	Constraint string `json:"constraint,omitempty"`
	// Sources are the files that their user can edit.
	Sources []Source `json:"sources"`
	// Modules gave the rest of the code, apart from Go's own.
	Modules []Module `json:"modules,omitempty"`
}

// Source is a Go file as the generator saw it.
type Source struct {
	// Package is empty for the package's own files.
	Package string `json:"package,omitempty"`
	File    string `json:"file"`
	// Elsewhere says that the file lies in another module.
	Elsewhere bool `json:"elsewhere,omitempty"`
	// Digests has those of the parts that were used, by their keys.
	Digests map[string]string `json:"digests"`
}

// Module is a module whose version identifies its code.
type Module struct {
	Path string `json:"path"`
	// Version has the path too, as in "example.com/fork@v1.2.0", if another module replaces this one.
	Version string `json:"version"`
	// Mentions is what go.mod said about it.
	Mentions string `json:"mentions,omitempty"`
}
