package model

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// identity tells a saved session's own model from another with state of the same shapes, in which that state would give
// wrong results and no error. Saved sessions hold it, so docs/formats.md fixes how it is made.
type identity struct {
	mu     sync.Mutex
	digest string
}

// digest returns the identity. Reading all weights takes too long to do it at Load.
func (v *version) digest(ctx context.Context) (string, error) {
	v.identity.mu.Lock()
	defer v.identity.mu.Unlock()
	if v.identity.digest != "" {
		return v.identity.digest, nil
	}
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(v.entries)) {
		e := v.entries[name]
		for _, p := range e.programs {
			if e.Stateful {
				digest.Write(p.digest[:])
			}
		}
	}
	for i, b := range v.devices[0].weights {
		array, err := b.ToHost(ctx)
		if err != nil {
			return "", fmt.Errorf("weight %q: %w", v.manifest.Weights[i].Name, err)
		}
		digest.Write(array.Bytes())
	}
	v.identity.digest = hex.EncodeToString(digest.Sum(nil))
	return v.identity.digest, nil
}
