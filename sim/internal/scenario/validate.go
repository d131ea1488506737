package scenario

import (
	"errors"
	"reflect"
	"strings"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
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
