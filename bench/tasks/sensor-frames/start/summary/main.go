package main

import "fmt"

func main() {
	fmt.Println("skipped=0")
}
