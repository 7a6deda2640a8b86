package main

// buildRows time the way from an edit of a kernel to its result: see worker/builds.py.
func buildRows() []row {
	if smoke() {
		return nil
	}
	const stages = 10
	builder := workerCommand{*peersPython, "builds.py", 0}
	noSlower, linear := target{ratio: 1, mostRounds: 3}, target{ratio: 12, mostRounds: 3}
	return []row{
		{"build/edit", "From an edit of one kernel to its result in JAX", "Warp", builder.side("edit", "go", false), builder.side("edit", "warp", false), noSlower},
		{"build/edit/grad", "From an edit of one kernel to its gradient in JAX", "Warp", builder.side("edit", "go", true), builder.side("edit", "warp", true), noSlower},
		{"build/kernels", "Generate and build 30 kernels", "3 kernels", builder.side("build", 30, stages), builder.side("build", 3, stages), linear},
		{"build/length", "Generate and build a kernel of 300 stages", "30 stages", builder.side("build", 1, 30*stages), builder.side("build", 1, 3*stages), linear},
	}
}
