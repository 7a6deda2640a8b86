//go:build !linux

package safetensors

func preferHugePages([]byte) {}
