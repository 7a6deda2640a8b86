package gradients

import (
	"fmt"

	"github.com/xlacall/xlacall/xlaffi/kernel"
)

// gridSample reads an image bilinearly at a row and a column. All is zero outside the image.
//
//xlacall:kernel (h,w),(2)->() grad name=gridsample
func gridSample(image, at []float32, h, w int) (float32, error) {
	y, x := at[0], at[1]
	if !(kernel.Abs(y) < 1e9 && kernel.Abs(x) < 1e9) {
		return 0, fmt.Errorf("(%g, %g) is no place in an image", y, x)
	}
	pixel := func(i, j int) float32 {
		if 0 <= i && i < h && 0 <= j && j < w {
			return image[i*w+j]
		}
		return 0
	}
	top, left := kernel.Floor(y), kernel.Floor(x)
	i, j, v, u := int(top), int(left), y-top, x-left
	return (1-v)*((1-u)*pixel(i, j)+u*pixel(i, j+1)) + v*((1-u)*pixel(i+1, j)+u*pixel(i+1, j+1)), nil
}
