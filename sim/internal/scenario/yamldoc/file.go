package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// ReadFile parses a file.
func ReadFile(path string) ([]*Value, error) {
	data, err := ReadLimited(path, MaxFileSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// ReadLimited reads a regular file, but stops one byte past limit, so that the
// caller can tell that there is more.
func ReadLimited(path string, limit int64) ([]byte, error) {
	data, err := readRegular(path, limit+1)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return data, nil
}

func readRegular(path string, most int64) ([]byte, error) {
	// Opening a pipe would wait for a writer, so look first.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, most))
}
