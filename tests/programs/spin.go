package main

import "os"

//go:noinline
func leaf(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum = (sum*31 + i) % 1000003
	}
	return sum
}

var kept [][]int

//go:noinline
func caller() (sum int) {
	for i := 0; i < 6000; i++ {
		sum += leaf(10000)
		kept = append(kept[:len(kept)%500], make([]int, 4000))
	}
	return sum
}

func main() {
	if caller() < 0 {
		os.Exit(1)
	}
}
