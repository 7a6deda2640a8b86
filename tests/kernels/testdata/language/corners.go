package main

import (
	"math/rand/v2"
	"sort"
	"strconv"
	"unsafe"
)

func texts(n int) (sum int) {
	s := "größe\xff"[n:] + string(rune(n*n*n*9000-1)) + strconv.Itoa(-n*1234)
	b := []byte(s)
	before := string(b)
	b[0] = 'x'
	for i, r := range before + string(b) {
		if r == '2' {
			continue
		}
		sum = 3*sum + i + int(r)
	}
	return sum
}

func keysOfNil(n int) (sum int) {
	var p *[5]int
	for i, _ := range p {
		sum += i * n
	}
	return sum
}

func seeded(n int) int {
	r := rand.New(rand.NewPCG(1, uint64(n)))
	return r.Perm(9)[n] + r.IntN(1000) + int(1e6*r.NormFloat64())
}

type meters int

func (m meters) feet() int { return 3 * int(m) }

func inFeet[T interface{ feet() int }](x T) int { return x.feet() + T.feet(x) }

func throughTypeParameter(n int) int { return inFeet(meters(n)) + inFeet(new(meters(2))) }

func (m *meters) add(more ...int) {
	for _, x := range more {
		*m = 10**m + meters(x)
	}
}

func deferred(n int) (result int) {
	var m meters
	defer func() { result += 1000 * int(m) }()
	defer m.add(n, 1)
	if n++; n > 6 {
		return unnamed(n)
	} else if n > 3 {
		defer func(by int) { result *= by }(n)
	}
	for x := range 4 {
		if x == n {
			return 7
		}
	}
	var s [2]int
	defer func() { m.add(s[0]) }()
	defer func(from []int) { copy(s[:], from) }([]int{n})
	n = 0
	return 5
}

func unnamed(n int) int {
	defer func() { n = 0 }()
	return n
}

func jumps(n int) (steps int) {
again:
	if n <= 1 {
		goto end
	}
	if steps++; n%2 == 0 {
		n /= 2
	} else {
		n = 3*n + 1
	}
	goto again
end:
	return steps
}

func ordered(n int) int {
	x := make([]int, 40)
	for i := range x {
		x[i] = i * i * (n + 3) % 31
	}
	sort.Slice(x, func(i, j int) bool { return x[i] < x[j] })
	return sort.SearchInts(x, 9) + 100*x[20]
}

func reinterpreted(n int) int {
	x := float32(n) - 2.5
	bits := *(*int32)(unsafe.Pointer(&x)) + 1<<23
	return int(*(*uint32)(unsafe.Pointer(&bits))) + int(*(*float32)(unsafe.Pointer(&bits)))
}
