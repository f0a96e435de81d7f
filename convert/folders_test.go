package convert_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/factkey/factkey/convert"
)

func TestFoldersKeepTheirPermissionsWhenAllTheirFilesAreReplaced(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("folders have no mode")
	}
	const private = 0o710
	for settings, commands := range map[string][]command{
		"":               {convert.Compact, fullRefresh, restoreTo(1)},
		"keep_days: 0\n": {convert.Compact, fullRefresh},
	} {
		p := newShop(t, settings).onDisk()
		p.do(convert.Run)
		folders := []string{"facts", "facts/sales", "exceptions"}
		for _, folder := range folders {
			p.must(os.Chmod(filepath.Join(p.options.Output, folder), private))
		}
		for step, do := range commands {
			p.do(do)
			for _, folder := range folders {
				stat, err := os.Stat(filepath.Join(p.options.Output, folder))
				p.must(err)
				if stat.Mode().Perm() != private {
					t.Fatalf("with %q, after step %d, %s has the mode %o", settings, step, folder, stat.Mode().Perm())
				}
			}
		}
		p.verifies()
	}
}
