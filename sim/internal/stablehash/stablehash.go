// Package stablehash has the hashes from which a run draws its choices. They are the
// same on every machine and in every release, so that a stored scenario replays.
package stablehash

// Mix scrambles a number, as the output stage of SplitMix64 does.
func Mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Text folds text into a seed.
func Text(seed uint64, text string) uint64 {
	const fnvPrime = 0x100000001b3
	h := Mix(seed)
	for i := range len(text) {
		h = (h ^ uint64(text[i])) * fnvPrime
	}
	return Mix(h)
}
