// This program imports nothing, so that it builds quickly with an empty build cache.
package main

var version string

func main() { println(version) }
