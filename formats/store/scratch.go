package store

import "os"

// Scratch is a file in the system's temporary folder that lasts no longer than the process.
type Scratch struct {
	*os.File
	unlinked bool
}

// NewScratch creates a scratch file.
func NewScratch() (*Scratch, error) {
	file, err := os.CreateTemp("", "factkey-*")
	if err != nil {
		return nil, err
	}
	// Windows cannot remove an open file; there, Discard does.
	return &Scratch{File: file, unlinked: os.Remove(file.Name()) == nil}, nil
}

// Discard closes and removes the file.
func (s *Scratch) Discard() {
	_ = s.Close()
	if !s.unlinked {
		_ = os.Remove(s.Name())
	}
}
