version: "2"
run:
  build-tags: [gms_pure_go]
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, revive, unconvert, unparam, wastedassign]
  settings:
    errcheck:
      # Messages to a terminal have nowhere left to report their own failure.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
