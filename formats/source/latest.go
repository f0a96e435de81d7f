package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/factkey/factkey/internal/lazy"
)

// Latest returns the last snapshot among some files: every file of the last Hive folder, or without such folders the last file.
func Latest(files []File) []File {
	if len(files) == 0 {
		return files
	}
	inFolders := slices.DeleteFunc(slices.Clone(files), func(file File) bool { return len(file.Partitions) == 0 })
	if len(inFolders) == 0 {
		// The files of a Delta table go by its name, so it counts as one.
		last := slices.MaxFunc(files, func(a, b File) int { return compareNaturally(a.orderName(), b.orderName()) })
		return slices.DeleteFunc(slices.Clone(files), func(file File) bool { return file.orderName() != last.orderName() })
	}
	columns := snapshotColumns(inFolders)
	bySnapshot := func(a, b File) int {
		for _, column := range columns {
			if order := compareNaturally(a.valueOf(column), b.valueOf(column)); order != 0 {
				return order
			}
		}
		return 0
	}
	last := slices.MaxFunc(inFolders, bySnapshot)
	return slices.DeleteFunc(inFolders, func(file File) bool { return bySnapshot(file, last) != 0 })
}

var (
	calendarColumn = lazy.Regexp(`(?i)(^|_)(year|quarter|month|week|day|date|hour|minute|yyyy|mm|dd|hh|dt|ds|y|m|d|h)$`)
	datedValue     = lazy.Regexp(`^(19|20)\d\d[-_.]?(0[1-9]|1[0-2])[-_.]?[0-3]\d`)
)

// snapshotColumns returns the folders' columns that tell one snapshot from another: those that
// spell a date, or else the outermost. The others, such as a region, divide each snapshot.
func snapshotColumns(files []File) (columns []string) {
	for _, file := range files {
		for _, p := range file.Partitions {
			if !slices.Contains(columns, p.Column) && (calendarColumn().MatchString(p.Column) || datedValue().MatchString(p.Value)) {
				columns = append(columns, p.Column)
			}
		}
	}
	if len(columns) == 0 {
		return []string{files[0].Partitions[0].Column}
	}
	return columns
}

// valueOf returns what a file's folders say of a column. It is empty for NULL, which so comes first.
func (f File) valueOf(column string) string {
	if at := indexOfPartition(f.Partitions, column); at >= 0 {
		return f.Partitions[at].Value
	}
	return ""
}

var digitsOrOthers = lazy.Regexp(`\d+|\D`)

// compareNaturally orders names with the numbers in them by value, so that v10 follows v9.
func compareNaturally(a, b string) int {
	isNumber := func(part string) bool { return part[0] >= '0' && part[0] <= '9' }
	order := slices.CompareFunc(digitsOrOthers().FindAllString(a, -1), digitsOrOthers().FindAllString(b, -1), func(x, y string) int {
		if !isNumber(x) || !isNumber(y) {
			return cmp.Compare(x, y)
		}
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
	return cmp.Or(order, cmp.Compare(a, b))
}
