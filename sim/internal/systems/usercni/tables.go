package usercni

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

const (
	// sandboxes is the runtime's record of each ADD. It is written once the
	// plugins have returned, so a fault there comes after all their work.
	sandboxes seam.TableName[sandboxKey, addresses] = "sandboxes"
	// reservations are the files of the plugin host-local, on the node's disk.
	reservations seam.TableName[reservationKey, reservation] = "reservations"
)

type sandboxKey = kernel.LinkKey

// addresses are those that the plugins reported.
type addresses struct {
	IP   netip.Addr `yaml:"ip" family:"4"`
	IPv6 netip.Addr `yaml:"ipv6" family:"6"`
}

type sandboxTable struct{ *runtime }

func (t sandboxTable) Get(key sandboxKey) (addresses, error) {
	if a, ok := t.added[key]; ok {
		return a, nil
	}
	return addresses{}, seam.ErrNotFound
}

func (t sandboxTable) Put(key sandboxKey, a addresses) error {
	t.added[key] = a
	return nil
}

func (t sandboxTable) Delete(key sandboxKey) error {
	delete(t.added, key)
	return nil
}

func (t sandboxTable) List() (rows []seam.Row[sandboxKey, addresses], _ error) {
	for key, a := range t.added {
		rows = append(rows, seam.Row[sandboxKey, addresses]{Key: key, Value: a})
	}
	seam.SortRows(rows)
	return rows, nil
}

type reservationKey struct {
	IP netip.Addr `yaml:"ip,required"`
}

func (k reservationKey) Compare(o reservationKey) int { return k.IP.Compare(o.IP) }
func (k reservationKey) String() string               { return k.IP.String() }

type reservation struct {
	Sandbox string `yaml:"sandbox"`
}

type reservationTable struct{ *runtime }

func (t reservationTable) folder() string {
	dir := "/var/lib/cni/networks"
	for _, plugin := range t.network.Plugins {
		var config struct{ IPAM struct{ DataDir string } }
		if json.Unmarshal(plugin.Bytes, &config) == nil {
			dir = cmp.Or(config.IPAM.DataDir, dir)
		}
	}
	return t.files.Path(filepath.Join("/", dir, t.network.Name))
}

func (t reservationTable) Get(key reservationKey) (reservation, error) {
	data, err := os.ReadFile(filepath.Join(t.folder(), key.String()))
	if errors.Is(err, fs.ErrNotExist) {
		err = seam.ErrNotFound
	}
	id, _, _ := strings.Cut(string(data), "\n")
	return reservation{strings.TrimSpace(id)}, err
}

func (t reservationTable) Put(key reservationKey, r reservation) error {
	if err := os.MkdirAll(t.folder(), 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(t.folder(), key.String()), []byte(r.Sandbox+"\r\n"+kernel.PodInterface), 0o644)
}

func (t reservationTable) Delete(key reservationKey) error {
	return os.RemoveAll(filepath.Join(t.folder(), key.String()))
}

func (t reservationTable) List() (rows []seam.Row[reservationKey, reservation], _ error) {
	files, err := os.ReadDir(t.folder())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		ip, err := netip.ParseAddr(file.Name())
		if err != nil {
			continue
		}
		row := seam.Row[reservationKey, reservation]{Key: reservationKey{ip}}
		if row.Value, err = t.Get(row.Key); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	seam.SortRows(rows)
	return rows, nil
}
