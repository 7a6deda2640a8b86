// Package catalog lists the handlers of a shared library, and answers a host's questions about their call
// sites in the JSON that docs/cpp.md describes.
package catalog

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/xlacall/xlacall/internal/handler"
)

// Catalog is a set of handlers that only grows. The zero value is empty, and it is safe for concurrent use.
type Catalog struct {
	mu       sync.Mutex
	specs    []*handler.Spec
	byName   map[string]*handler.Spec
	problems []error
}

// Add adds a handler and those of its derivative rules. List reports what is wrong with them.
func (c *Catalog) Add(spec *handler.Spec) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]*handler.Spec{}
	}
	for _, spec := range spec.Family() {
		switch known := c.byName[spec.Name]; {
		case spec.Err != nil:
			c.problems = append(c.problems, spec.Err)
		case known == nil:
			c.byName[spec.Name] = spec
			c.specs = append(c.specs, spec)
		case known != spec:
			c.problems = append(c.problems, fmt.Errorf("export: two handlers are named %s; to share a name, join them with xlaffi.Overload", spec.Name))
		}
	}
}

// List returns the handlers in the order in which they were added, or all that is wrong with them.
func (c *Catalog) List() ([]*handler.Spec, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case len(c.problems) > 0:
		return nil, errors.Join(c.problems...)
	case len(c.specs) == 0:
		return nil, errors.New("export: the library has no handlers; call export.Handlers in an init function, since a library's main never runs")
	}
	return slices.Clone(c.specs), nil
}

func (c *Catalog) find(name string) *handler.Spec {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byName[name]
}
