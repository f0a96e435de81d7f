package store

// SetLargestCopy lets a test reach the multipart copy without 5 GB of data.
func SetLargestCopy(s Store, size int64) { s.(*bucket).largestCopy = size }
