package gradients

//xlacall:kernel (n,d),(m,d)->() plain name=plain_softdtw
func plainSoftDTW(a, b []float64, n, m, d int, gamma float64) (float64, error) {
	return softDTW(a, b, n, m, d, gamma)
}

//xlacall:kernel (n,3),(),()->() plain name=plain_lennardjones
func plainLennardJones(coordinates []float64, epsilon, sigma float64, box, cutoff float64) (float64, error) {
	return lennardJones(coordinates, epsilon, sigma, box, cutoff)
}

//xlacall:kernel (4),(2),(2)->(4) plain name=plain_pendulum
func plainPendulum(start, masses, rods, end []float64, dt float64, steps int) {
	pendulum(start, masses, rods, end, dt, steps)
}

//xlacall:kernel (h,w),(2)->() plain name=plain_gridsample
func plainGridSample(image, at []float32, h, w int) (float32, error) {
	return gridSample(image, at, h, w)
}

//xlacall:kernel (n),(n),(),()->(),() plain name=plain_layers
func plainLayers(indices []complex128, depths []float64, wavelength, angle float64) (s, p float64, err error) {
	return layers(indices, depths, wavelength, angle)
}
