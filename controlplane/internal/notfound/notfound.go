// Package notfound serves the calls for which a missing object or row is no error.
package notfound

import (
	"errors"

	"github.com/netchurn/netchurn/seam"
)

// Ignore returns nil for seam.ErrNotFound, and any other error as it is.
func Ignore(err error) error {
	if errors.Is(err, seam.ErrNotFound) {
		return nil
	}
	return err
}

// AsNil takes the results of Client.Get, and gives nil for an object that does not exist.
func AsNil(o *seam.Object, err error) (*seam.Object, error) { return o, Ignore(err) }
