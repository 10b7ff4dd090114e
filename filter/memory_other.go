//go:build !linux

package filter

func adviseHugePages([]byte) {}
