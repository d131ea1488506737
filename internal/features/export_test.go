package features

func TryFIBLookup(flags int32) error {
	return isolated(func() error { return tryFIBLookup(flags) })()
}
