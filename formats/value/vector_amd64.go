package value

import "github.com/factkey/factkey/formats"

//go:noescape
func readNumbers(out []int64, data []byte, spans []formats.Span, form *numberForm, c *vectorConstants) int

//go:noescape
func readDates(out []int64, data []byte, spans []formats.Span, c *vectorConstants) int
