package xfrm

// CheckRow returns the error that Put has for the row on any node.
func (s State) CheckRow(key StateKey) error {
	_, err := validateState(key, s)
	return err
}

// CheckRow returns the error that Put has for the row on any node.
func (p Policy) CheckRow(key PolicyKey) error { return validatePolicy(key, p) }
