package srv6

import "github.com/netchurn/netchurn/sim"

var UniqueArgument = uniqueArgument

func AllUniqueArguments(w sim.World) error {
	if err := uniqueNumbers(w); err != nil || !w.Calm() {
		return err
	}
	return uniqueTables(w)
}
