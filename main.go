// Command factkey converts staging fact files and dimension extracts into keyed Parquet.
package main

import (
	"os"

	"github.com/factkey/factkey/convert/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
