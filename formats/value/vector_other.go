//go:build !amd64

package value

import "github.com/factkey/factkey/formats"

func readNumbers([]int64, []byte, []formats.Span, *numberForm, *vectorConstants) int { return 0 }

func readDates([]int64, []byte, []formats.Span, *vectorConstants) int { return 0 }
