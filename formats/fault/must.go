package fault

// Assert panics on an error that only a bug can cause. flow.Guard reports that as an Internal error.
func Assert(err error) {
	if err != nil {
		panic(err)
	}
}

// Must is Assert for a call that also has a result.
func Must[T any](result T, err error) T {
	Assert(err)
	return result
}
