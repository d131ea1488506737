package yamldoc

import (
	"encoding"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	trueWords  = []string{"true", "yes", "on"}
	falseWords = []string{"false", "no", "off"}
)

// errForm says that a scalar is not what wanted describes.
var errForm = errors.New("wrong form")

func (d decoder) scalar(v *Value, out reflect.Value, c class) error {
	err := errForm
	if v.Kind == Scalar {
		err = d.rules.set(out, c, v.Text)
	}
	if errors.Is(err, errForm) {
		return d.errorf(v, "want %s, got %s%s", d.rules.wanted(out.Type(), c), v.Describe(), Suggest(v.Text, d.rules.enum))
	}
	return d.place(v, err)
}

func (r rules) wanted(t reflect.Type, c class) string {
	if len(r.enum) > 0 {
		return "one of " + strings.Join(r.enum, ", ")
	}
	switch c {
	case classBool:
		return "true or false"
	case classInt, classUint:
		low, high := r.bounds(t, c)
		if r.max == nil && t.Bits() == 64 {
			if low.Sign() < 0 && r.min == nil {
				return "a whole number"
			}
			return fmt.Sprintf("a whole number, %d or more", low)
		}
		return fmt.Sprintf("a whole number from %d to %d", low, high)
	case classDuration:
		return "a duration such as 30s, 15m or 2h"
	case classAddr:
		return r.byFamily("an IPv4 address such as 10.0.0.1", "an IPv6 address such as fd00::1", "an IP address such as 10.0.0.1 or fd00::1")
	case classPrefix:
		return r.byFamily("an IPv4 CIDR such as 10.0.0.0/24", "an IPv6 CIDR such as fd00::/64", "a CIDR such as 10.0.0.0/24 or fd00::/64")
	case classMAC:
		return "a MAC address such as 02:00:00:00:00:01"
	case classBytes:
		if t.Kind() == reflect.Array {
			return fmt.Sprintf("%d hex digits", 2*t.Len())
		}
		return "pairs of hex digits"
	default:
		return "a single value"
	}
}

func (r rules) byFamily(four, six, either string) string {
	switch r.family {
	case "4":
		return four
	case "6":
		return six
	default:
		return either
	}
}

func (r rules) set(out reflect.Value, c class, text string) error {
	// Encode writes these as empty text when they are not set.
	if text == "" && c != classBool && c != classInt && c != classUint && c != classDuration {
		out.SetZero()
		return nil
	}
	if err := r.parse(out, c, text); err != nil {
		return err
	}
	if len(r.enum) > 0 && !slices.Contains(r.enum, string(appendScalar(nil, out, c))) {
		return errForm
	}
	return nil
}

func (r rules) parse(out reflect.Value, c class, text string) error {
	switch c {
	case classString:
		out.SetString(text)
		return nil
	case classBool:
		word := strings.ToLower(text)
		out.SetBool(slices.Contains(trueWords, word))
		return formIf(out.Bool() || slices.Contains(falseWords, word))
	case classInt, classUint:
		return r.parseInteger(out, c, text)
	case classDuration:
		duration, err := time.ParseDuration(text)
		out.SetInt(int64(duration))
		return formIf(err == nil && duration >= 0)
	case classAddr:
		addr, err := netip.ParseAddr(text)
		out.Set(reflect.ValueOf(addr))
		return formIf(err == nil && r.admits(addr))
	case classPrefix:
		prefix, err := netip.ParsePrefix(text)
		out.Set(reflect.ValueOf(prefix))
		return formIf(err == nil && r.admits(prefix.Addr()))
	case classMAC:
		mac, err := net.ParseMAC(text)
		out.SetBytes(mac)
		return formIf(err == nil)
	case classBytes:
		return parseBytes(out, text)
	default:
		out.SetZero()
		if u, ok := as[encoding.TextUnmarshaler](out); ok {
			return u.UnmarshalText([]byte(text))
		}
		return r.parseByKind(out, text)
	}
}

// parseByKind serves a type that has a MarshalText and no UnmarshalText.
func (r rules) parseByKind(out reflect.Value, text string) error {
	if c := classOfKind(out.Type()); c.isScalar() {
		if err := r.parse(out, c, text); err != nil {
			return fmt.Errorf("want %s, got %s", r.wanted(out.Type(), c), quoteShort(text))
		}
		return nil
	}
	return fmt.Errorf("a %s cannot be given in a file", out.Type())
}

func formIf(ok bool) error {
	if ok {
		return nil
	}
	return errForm
}

func (r rules) admits(a netip.Addr) bool {
	return a.Zone() == "" && (r.family != "4" || a.Is4()) && (r.family != "6" || a.Is6() && !a.Is4In6())
}

func (r rules) bounds(t reflect.Type, c class) (low, high *big.Int) {
	low, high = new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(t.Bits()))
	if c == classInt {
		low.Neg(high.Rsh(high, 1))
	}
	high.Sub(high, big.NewInt(1))
	if r.min != nil {
		low.SetInt64(*r.min)
	}
	if r.max != nil {
		high.SetInt64(*r.max)
	}
	return low, high
}

// decimal allows 1_000, and the 24.0 that tools write for a JSON number.
var decimal = regexp.MustCompile(`^([-+]?\d+(?:_\d+)*)(?:\.0)?$`)

// parseInteger reads decimal, 0x, 0o and 0b. A leading zero does not mean octal.
func (r rules) parseInteger(out reflect.Value, c class, text string) error {
	const longest = 64
	if len(text) > longest {
		return errForm
	}
	base := 0
	if m := decimal.FindStringSubmatch(text); m != nil {
		text, base = strings.ReplaceAll(m[1], "_", ""), 10
	}
	var n big.Int
	if _, ok := n.SetString(text, base); !ok {
		return errForm
	}
	if low, high := r.bounds(out.Type(), c); n.Cmp(low) < 0 || n.Cmp(high) > 0 {
		return errForm
	}
	if c == classInt {
		out.SetInt(n.Int64())
	} else {
		out.SetUint(n.Uint64())
	}
	return nil
}

func parseBytes(out reflect.Value, text string) error {
	data, err := hex.DecodeString(strings.Join(strings.Fields(strings.TrimPrefix(text, "0x")), ""))
	if out.Kind() == reflect.Array {
		copy(out.Bytes(), data)
		return formIf(err == nil && len(data) == out.Len())
	}
	out.SetBytes(data)
	return formIf(err == nil)
}
