package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/factkey/factkey/formats/store"
)

// Run checks a store against the promises of store.Store. newStore returns an empty one each time.
func Run(t *testing.T, newStore func(t *testing.T) store.Store) {
	for name, test := range map[string]func(subject){
		"missing files":   subject.missingFiles,
		"put":             subject.put,
		"racing PutOnce":  subject.racingPutOnce,
		"writers":         subject.writers,
		"a large file":    subject.largeFile,
		"move":            subject.move,
		"racing removals": subject.racingRemovals,
		"a long listing":  subject.longListing,
		"glob":            subject.glob,
		"lock":            subject.lock,
	} {
		t.Run(name, func(t *testing.T) { test(subject{t, newStore(t)}) })
	}
}

type subject struct {
	*testing.T
	store.Store
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// write makes a file without waiting for a disk.
func (s subject) write(name, text string) error {
	writer, err := s.Create(s.Context(), name)
	if err != nil {
		return err
	}
	_, err = io.WriteString(writer, text)
	return errors.Join(err, writer.Close())
}

func (s subject) expectText(name, want string) {
	s.Helper()
	if got, err := store.ReadAll(s.Context(), s.Store, name); err != nil || string(got) != want {
		s.Errorf("%s holds %.40q (%v), want %.40q", name, got, err, want)
	}
}

func namesOf(files []store.Info) string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	return strings.Join(names, " ")
}

func (s subject) expectListing(folder string, want ...string) []store.Info {
	s.Helper()
	files, err := s.List(s.Context(), folder)
	if err != nil || namesOf(files) != strings.Join(want, " ") {
		s.Fatalf("%q lists %.200q (%v), want %.200q", folder, namesOf(files), err, strings.Join(want, " "))
	}
	return files
}

// together runs a task for each index below n, several at a time.
func (s subject) together(n int, task func(i int) error) {
	s.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return task(i) })
	}
	s.must(group.Wait())
}

func (s subject) missingFiles() {
	s.expectListing("")
	s.must(s.write("folder/file", "x"))
	for _, name := range []string{"absent", "absent/too", "folder", "folder/file/below", ""} {
		_, statErr := s.Stat(s.Context(), name)
		_, openErr := s.Open(s.Context(), name)
		if !errors.Is(statErr, fs.ErrNotExist) || !errors.Is(openErr, fs.ErrNotExist) {
			s.Errorf("%q gave %v and %v", name, statErr, openErr)
		}
	}
	if err := s.Move(s.Context(), "absent", "new/name"); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("Move gave %v", err)
	}
	s.must(s.Remove(s.Context(), "absent/too"))
	s.must(s.Sync(s.Context(), "absent"))
	s.expectListing("fold")
	s.expectListing("folder/file")
	s.expectListing("folder/", "folder/file")
	s.expectListing(".", "folder/file")
}

func (s subject) put() {
	versions := map[string]bool{}
	for _, text := range []string{"one", "two", ""} {
		s.must(s.Put(s.Context(), "a/b/c", []byte(text)))
		s.expectText("a/b/c", text)
		info, err := s.Stat(s.Context(), "a/b/c")
		s.must(err)
		if listed := s.expectListing("a", "a/b/c")[0]; listed != info || info.Size != int64(len(text)) || versions[info.Version] {
			s.Errorf("%q has %+v, listed as %+v", text, info, listed)
		}
		versions[info.Version] = true
	}
	s.must(s.Sync(s.Context(), "a/b", ""))
}

func (s subject) racingPutOnce() {
	for round := range 5 {
		name := fmt.Sprint("batches/", round)
		var winners, winner atomic.Int64
		s.together(8, func(i int) error {
			err := s.PutOnce(s.Context(), name, fmt.Append(nil, i))
			if errors.Is(err, fs.ErrExist) {
				return nil
			}
			winners.Add(1)
			winner.Store(int64(i))
			return err
		})
		text := fmt.Sprint(winner.Load())
		s.expectText(name, text)
		if err := s.PutOnce(s.Context(), name, []byte(text)); winners.Load() != 1 || !errors.Is(err, fs.ErrExist) {
			s.Errorf("%d calls won, and one more with the same content gave %v", winners.Load(), err)
		}
	}
}

func (s subject) writers() {
	s.must(s.write("kept", "a longer text"))
	s.must(s.write("kept", "short"))
	s.expectText("kept", "short")
	for _, size := range []int{0, 9 << 20} {
		writer, err := s.Create(s.Context(), "work/dropped")
		s.must(err)
		_, err = writer.Write(make([]byte, size))
		s.must(err)
		writer.Abort()
	}
	s.expectListing("", "kept")
}

func (s subject) largeFile() {
	data := make([]byte, 25<<20+123)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	writer, err := s.Create(s.Context(), "large")
	s.must(err)
	for piece := range slices.Chunk(data, 3<<20+1) {
		_, err := writer.Write(piece)
		s.must(err)
	}
	s.must(writer.Finish())
	s.expectText("large", string(data))

	file, err := s.Open(s.Context(), "large")
	s.must(err)
	defer file.Close()
	stream := file.Stream()
	streamed, err := io.ReadAll(stream)
	s.must(errors.Join(err, stream.Close()))
	if !bytes.Equal(streamed, data) {
		s.Errorf("Stream gave %d other bytes", len(streamed))
	}
	offsets := []int{0, 1, 8<<20 - 1, len(data) - 101, len(data) - 1, len(data)}
	s.together(len(offsets), func(i int) error {
		buffer, want := make([]byte, 100), data[offsets[i]:min(offsets[i]+100, len(data))]
		n, err := file.ReadAt(buffer, int64(offsets[i]))
		if !bytes.Equal(buffer[:n], want) || errors.Is(err, io.EOF) != (n < len(buffer)) {
			return errors.Join(fmt.Errorf("wrong read of %d bytes at %d", n, offsets[i]), err)
		}
		return nil
	})
}

func (s subject) move() {
	const odd = "day=a%2Fb c+é&#/part"
	s.must(s.write("work/new", "new"))
	s.must(s.write("last", "old"))
	s.must(s.Move(s.Context(), "work/new", odd))
	s.expectListing("", odd, "last")
	s.must(s.Move(s.Context(), odd, "last"))
	s.must(s.Move(s.Context(), "last", "last"))
	s.expectListing("", "last")
	s.expectText("last", "new")
}

func (s subject) racingRemovals() {
	s.together(100, func(i int) error {
		first, second := fmt.Sprint("a/b/c/", i), fmt.Sprint("a/d/e/", i)
		return errors.Join(s.write(first, "x"), s.Move(s.Context(), first, second), s.Remove(s.Context(), second))
	})
	s.expectListing("")
}

func (s subject) longListing() {
	// "/" sorts between "." and "0", so walking folder by folder would give another order.
	names := []string{"many/a.csv", "many/a/b", "many/a0"}
	for i := range 1100 {
		names = append(names, fmt.Sprintf("many/part-%04d", i))
	}
	s.together(len(names), func(i int) error { return s.write(names[i], "x") })
	s.must(s.write("many-more/x", "x"))
	s.expectListing("many", names...)
}

func (s subject) glob() {
	for name := range strings.FieldsSeq("a.csv b.txt d/s1.csv d/s2.csv d/s[1].csv d/x/s3.csv d/x/y/s4.csv e/x/s5.csv") {
		s.must(s.write(name, "x"))
	}
	for pattern, want := range map[string]string{
		"a.csv":          "a.csv",
		"d":              "",
		"*":              "a.csv b.txt",
		"./d/s?.csv":     "d/s1.csv d/s2.csv",
		"d/s[!1].csv":    "d/s2.csv",
		"d/s[[]1].csv":   "d/s[1].csv",
		"*/x/*.csv":      "d/x/s3.csv e/x/s5.csv",
		"d/x/**":         "d/x/s3.csv d/x/y/s4.csv",
		"**/[as][.4]*":   "a.csv d/x/y/s4.csv",
		"**/**/x/**/s*":  "d/x/s3.csv d/x/y/s4.csv e/x/s5.csv",
		"absent/*/*.csv": "",
	} {
		if files, err := store.Glob(s.Context(), s.Store, pattern); err != nil || namesOf(files) != want {
			s.Errorf("%s matches %q (%v), want %q", pattern, namesOf(files), err, want)
		}
	}
	if _, err := store.Glob(s.Context(), s.Store, "d/s[1.csv"); err == nil {
		s.Error("an unclosed class was accepted")
	}
}

// lock leaves exclusion to each store's own tests, since object storage has none.
func (s subject) lock() {
	for range 2 {
		unlock, err := s.Lock(s.Context(), "state/lock")
		s.must(err)
		unlock()
	}
}
