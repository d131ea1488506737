package docs

import (
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// packageComments has the comment of each package that an outsider can import, by folder.
func packageComments(t *testing.T) map[string]string {
	comments := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{"internal", "testdata", "examples", ".git"}, entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("..", path), nil, parser.PackageClauseOnly|parser.ParseComments)
		if err == nil && file.Name.Name != "main" {
			comments[filepath.Dir(path)] += file.Doc.Text()
		}
		return err
	}))
	return comments
}

func TestPackagesSayWhetherTheyAreSupported(t *testing.T) {
	list := regexp.MustCompile(`(?m)^supported=\((.*)\)$`).FindStringSubmatch(read(t, "../scripts/release"))
	require.NotNil(t, list, "scripts/release lists the supported packages")
	supported, comments := strings.Fields(list[1]), packageComments(t)
	for _, folder := range supported {
		assert.Contains(t, comments, folder)
	}
	for folder, comment := range comments {
		first := new(doc.Package).Synopsis(comment)
		assert.Equal(t, !slices.Contains(supported, folder), strings.Contains(first, "not part of the API"),
			`a package's first sentence has "not part of the API" unless the package is supported; that of %s is %q`, folder, first)
	}
}
