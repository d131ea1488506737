package bpfapp_test

import (
	"testing"

	"github.com/netchurn/netchurn/controlplane/bpfapp"
	"github.com/netchurn/netchurn/controlplane/internal/kit/kittest"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func TestLoadedOnceFindsWhatTheWholeCheckDoes(t *testing.T) {
	create := createFilter("<f|g>", 53, onWeb(apps.TC, 1)) + "<|, nodeSelector: {zone: east}>"
	kittest.Comparison{
		Incremental: bpfapp.CheckLoadedOnce, Whole: bpfapp.CheckAllLoadedOnce,
		Steps: []string{
			create, create, "update: bpfapp/<f|g>, globals: {blocked_port: <53|54>}", "delete: bpfapp/<f|g>",
			"create: pod/web, node: a, labels: {app: web}", "update: pod/web, labels: {app: <web|db>}", "update: node/a, labels: {zone: <east|west>}",
			"<hold|release|release|release>: <operator|agent/a>", "advance: <1s|5m>",
			"<delete: pod/web|reboot: node/a|tamper: node/a, table: programs, clear: true|advance: 5m>",
		},
		Mistake: func(p seam.Process, g sim.Gen) {
			programs, attachments := apps.Programs.On(p), apps.Attachments.On(p)
			key := apps.LoadKey{App: sim.Pick(g, "f", "g")}
			load, err := programs.Get(key)
			attached, _ := attachments.List()
			switch {
			case len(attached) > 0 && g.Rand.IntN(2) == 0:
				_ = attachments.Delete(sim.Pick(g, attached...).Key)
			case err == nil && g.Rand.IntN(2) == 0:
				key.Copy = g.Rand.IntN(2)
				_ = programs.Put(key, load)
			default:
				_ = programs.Delete(key)
			}
		},
	}.Run(t)
}
