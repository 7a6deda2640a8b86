package model

import (
	"context"
	"fmt"
	"io/fs"
	"unsafe"

	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/internal/model/safetensors"
	"github.com/xlacall/xlacall/pjrt"
)

// publishedNames are Hugging Face's names for a model's weights.
var publishedNames = []string{"model.safetensors", "model.safetensors.index.json"}

// placeWeights gives each device its buffers of the weights.
func (v *version) placeWeights(ctx context.Context, folder fs.FS) error {
	if len(v.manifest.Weights) == 0 {
		if v.config.weights != nil {
			return invalidf("the option Weights is given, and the model takes none")
		}
		return nil
	}
	folder, name, err := v.findWeights(folder)
	if err != nil {
		return err
	}
	load := safetensors.Load
	if v.config.mapWeights {
		load = safetensors.Map
	}
	tensors, err := load(ctx, folder, name, wants(v.manifest.Weights))
	if err != nil {
		return err
	}
	defer tensors.Release()
	for _, d := range v.devices {
		placed := map[*byte]*pjrt.Buffer{} // Tied weights have the same bytes, and share a buffer.
		for _, w := range v.manifest.Weights {
			start := unsafe.SliceData(tensors.Data[w.Name])
			if placed[start] == nil || len(tensors.Data[w.Name]) == 0 {
				if placed[start], err = placeWeight(d, tensors, w); err == nil {
					err = v.own(placed[start])
				}
				if err != nil {
					return fmt.Errorf("%q: %w", w.Name, err)
				}
			}
			d.weights = append(d.weights, placed[start])
		}
	}
	return nil
}

func (v *version) findWeights(folder fs.FS) (fs.FS, string, error) {
	if v.config.weights != nil {
		return v.config.weights, v.config.weightsFile, nil
	}
	if v.manifest.WeightsFile != "" {
		return folder, v.manifest.WeightsFile, nil
	}
	for _, name := range publishedNames {
		if _, err := fs.Stat(folder, name); err == nil {
			return folder, name, nil
		}
	}
	return nil, "", pjrt.Errorf(pjrt.NotFound, "the model was exported without them, and its folder has none of %q: add them, or say where they are", publishedNames)
}

func wants(arrays []manifest.Array) []safetensors.Want {
	wanted := make([]safetensors.Want, len(arrays))
	for i, a := range arrays {
		wanted[i] = safetensors.Want{Name: a.Name, Type: a.Type, Dims: a.Dims(nil)}
	}
	return wanted
}

// placeWeight makes a view of the loaded tensor on the CPU, and a copy of it on any other device.
func placeWeight(d *device, tensors *safetensors.Tensors, w manifest.Array) (*pjrt.Buffer, error) {
	data := tensors.Data[w.Name]
	array, err := pjrt.HostArrayOf(w.Type, data, w.Dims(nil)...)
	if err != nil {
		return nil, err
	}
	if !d.isCPU || len(data) == 0 {
		return pjrt.FromHost(d.Device, array)
	}
	tensors.Retain()
	b, err := pjrt.NewBufferView(d.Device, pjrt.ForeignMemory{Pointer: unsafe.Pointer(&data[0]), Size: len(data), Release: tensors.Release}, array.Shape())
	if err != nil {
		tensors.Release()
	}
	return b, err
}
