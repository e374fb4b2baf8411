// Go code that grows its stack and calls C, which calls back. It is a program, or a library with `descend`.
package main

// int through_c(int depth);
import "C"

//go:noinline
func recurse(depth int) int {
	if depth == 0 {
		return 0
	}
	return recurse(depth-1) + 1
}

//export descend
func descend(depth C.int) C.int { return C.int(recurse(int(depth))) }

func main() { println(recurse(10000) + int(C.through_c(20000))) }
