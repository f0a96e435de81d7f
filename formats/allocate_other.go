//go:build !linux

package formats

func adviseHugePages([]byte) {}
