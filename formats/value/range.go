package value

import "github.com/factkey/factkey/formats"

// IntRange returns the lowest and highest int64 that an integer type, or a decimal held in ints, can hold.
func IntRange(t formats.Type) (lowest, highest int64) { return signedRange(t) }
