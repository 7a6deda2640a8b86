package main

func Example() {
	main()
	// Output: Go finds the rate 0.9000 and the capacity 2.5000
}
