package convert

import "runtime/debug"

// release is set when a release is built, with -ldflags "-X github.com/factkey/factkey/convert.release=v1.2.3".
var release string

// Version returns factkey's version, or "devel" for a build that has none.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/factkey/factkey" && module.Version != "" && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "devel"
}
