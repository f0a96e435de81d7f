package main

import (
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert/job"
)

var (
	fenced   = regexp.MustCompile("(?ms)^ *```([^\n]*)\n(.*?)^ *```$")
	codeSpan = regexp.MustCompile("`[^`\n]*`")
	link     = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInID  = regexp.MustCompile(`[^\pL\pN _-]`)
)

var update = flag.Bool("update", false, "rewrite the results that the pages show")

// block is a fenced block of a page.
type block struct {
	language, text string
	line           int
	start, end     int  // of text, within the page
	section        int  // the number of headings above it
	adjoins        bool // no prose parts it from the block before
}

func readPage(t *testing.T, page string) string {
	t.Helper()
	data, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func blocksOf(t *testing.T, page string) (blocks []block) {
	t.Helper()
	text, end, section := readPage(t, page), 0, 0
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		prose := text[end:at[0]]
		section += len(heading.FindAllString(prose, -1))
		blocks = append(blocks, block{
			language: text[at[2]:at[3]], text: text[at[4]:at[5]],
			line: 1 + strings.Count(text[:at[0]], "\n"), start: at[4], end: at[5], section: section,
			// A page may hide, in a comment, the commands that bring about the message which it shows.
			adjoins: strings.TrimSpace(strings.TrimPrefix(prose, "\n-->")) == "",
		})
		end = at[1]
	}
	return blocks
}

func allPages(t *testing.T) []string {
	t.Helper()
	pages := []string{"README.md", "CHANGELOG.md"}
	err := filepath.WalkDir("docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			pages = append(pages, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

// TestDocsCommands follows the tutorial, and then the pages with examples. Each of their sections starts from
// the folder that the tutorial leaves. TestMain has put factkey on the PATH.
func TestDocsCommands(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the pages' commands need sh")
	}
	tutorial := t.TempDir()
	follow(t, "docs/tutorial.md", func(int) string { return tutorial })
	for _, name := range []string{
		"batches", "changing-sources", "commands", "control-totals", "corrections", "csv", "data-lake", "export", "fixtures",
		"init", "matching", "members", "output", "recipes", "shaping", "sql", "status", "troubleshooting", "values", "verify",
	} {
		t.Run(name, func(t *testing.T) {
			dirs := map[int]string{}
			follow(t, "docs/"+name+".md", func(section int) string {
				if dirs[section] == "" {
					dirs[section] = t.TempDir()
					if err := os.CopyFS(dirs[section], os.DirFS(tutorial)); err != nil {
						t.Fatal(err)
					}
				}
				return dirs[section]
			})
		})
	}
}

// follow runs a page's sh blocks. Each must succeed and print what the block adjoining it shows, or else nothing.
func follow(t *testing.T, page string, dirOf func(section int) string) {
	t.Helper()
	blocks, text := blocksOf(t, page), readPage(t, page)
	updated, copied := "", 0
	for i, b := range blocks {
		if b.language != "sh" {
			continue
		}
		var result block
		if i+1 < len(blocks) && blocks[i+1].adjoins && slices.Contains([]string{"text", "json"}, blocks[i+1].language) {
			result = blocks[i+1]
		}
		shell := exec.CommandContext(t.Context(), "sh", "-ec", b.text)
		shell.Dir, shell.Env = dirOf(b.section), append(os.Environ(), "SOURCE_DATE_EPOCH=1741053600") // 2025-03-04 02:00 UTC
		got, err := shell.CombinedOutput()
		switch {
		case err != nil:
			t.Errorf("%s:%d: %v\n%s", page, b.line, err, got)
		case string(got) == result.text:
		case *update && result.adjoins:
			updated, copied = updated+text[copied:result.start]+string(got), result.end
		default:
			t.Errorf("%s:%d: the commands print\n%s\nbut the page shows\n%s", page, b.line, got, result.text)
		}
	}
	if updated != "" {
		if err := os.WriteFile(page, []byte(updated+text[copied:]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// TestDocsJobs loads every YAML block. One that is no whole job opens with "```yaml fragment".
func TestDocsJobs(t *testing.T) {
	for _, page := range allPages(t) {
		for _, b := range blocksOf(t, page) {
			if b.language != "yaml" {
				continue
			}
			if _, err := job.Parse([]byte(b.text), "job.yaml"); err != nil {
				t.Errorf("%s:%d: mend the job, or mark the block as \"yaml fragment\": %v", page, b.line, err)
			}
		}
	}
}

func TestDocsLinks(t *testing.T) {
	for _, page := range allPages(t) {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(proseOf(t, page), ""), -1) {
			if strings.Contains(match[1], ":") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, file)
			} else if anchor != "" && !slices.Contains(anchorsOf(t, target), anchor) {
				t.Errorf("%s links to %s, and there is no such heading", page, match[1])
			}
		}
	}
}

func proseOf(t *testing.T, page string) string {
	t.Helper()
	return fenced.ReplaceAllString(readPage(t, page), "")
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(t *testing.T, page string) (anchors []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(proseOf(t, page), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInID.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}
