// Works on the thread's own stack: first in the runtime, then in C.
package main

/*
__attribute__((noinline)) void c_leaf(void) { for (volatile int i = 0; i < 1000000; i++); }
__attribute__((noinline)) void c_caller(void) { c_leaf(); __asm__(""); }
*/
import "C"
import (
	"runtime"
	"syscall"
)

func milliseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

//go:noinline
func inRuntime() {
	var callers [16]uintptr
	for i := 0; i < 1000; i++ {
		runtime.Callers(0, callers[:])
	}
}

//go:noinline
func inC() { C.c_caller() }

func main() {
	for milliseconds() < 200 {
		inRuntime()
	}
	for milliseconds() < 400 {
		inC()
	}
}
