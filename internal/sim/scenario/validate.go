package scenario

import (
	"errors"
	"reflect"
	"strings"

	"github.com/netchurn/netchurn/internal/sim/yamldoc"
	"github.com/netchurn/netchurn/sim"
)

// validate calls a sim.Validator, and puts an error that has no place at v.
func validate(ptr reflect.Value, settings sim.Settings, v *yamldoc.Value) error {
	validator, ok := reflect.TypeAssert[sim.Validator](ptr)
	if !ok {
		return nil
	}
	err := validator.Validate(settings)
	if _, placed := errors.AsType[*yamldoc.Error](err); err == nil || placed {
		return err
	}
	return v.Errorf("%s", strings.TrimSpace(err.Error()))
}
