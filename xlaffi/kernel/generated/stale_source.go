//go:build !xlacall_nosource

package generated

const hasSources = true
