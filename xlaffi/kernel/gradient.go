package kernel

// StopGradient returns x. The derivatives that the option grad generates treat the result as a constant.
// T is a number, or an array or a struct of up to 32.
func StopGradient[T any](x T) T { return x }
