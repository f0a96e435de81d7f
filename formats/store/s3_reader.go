package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

const (
	rangeSize      = 8 << 20
	parallelRanges = 4
)

var (
	errRangeIgnored = errors.New("the server did not answer with the range of bytes that was asked for")
)

// object reads one version of an object.
type object struct {
	bucket *bucket
	key    string
	info   Info
	ctx    context.Context
	cancel context.CancelFunc
}

// Open returns a file that, as one on disk does, outlives the context and ends with Close.
func (b *bucket) Open(ctx context.Context, name string) (File, error) {
	info, err := b.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	o := &object{bucket: b, key: b.key(name), info: info}
	o.ctx, o.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return o, nil
}

// ParallelReads returns how many large reads of a file it takes to hide the wait for each.
func ParallelReads(f File) int {
	if _, isRemote := f.(*object); isRemote {
		return parallelRanges
	}
	return 1
}

func (o *object) Info() Info { return o.info }

func (o *object) Close() error {
	o.cancel()
	return nil
}

func (o *object) ReadAt(buffer []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, o.bucket.failure("read", o.key, fs.ErrInvalid)
	}
	n := int(max(0, min(int64(len(buffer)), o.info.Size-offset)))
	group, ctx := errgroup.WithContext(o.ctx)
	group.SetLimit(parallelRanges)
	for start := 0; start < n; start += rangeSize {
		group.Go(func() error { return o.fetch(ctx, buffer[start:min(start+rangeSize, n)], offset+int64(start)) })
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	if n < len(buffer) {
		return n, io.EOF
	}
	return n, nil
}

// fetch fills the buffer. The SDK retries a request, but not a body that breaks off.
func (o *object) fetch(ctx context.Context, buffer []byte, offset int64) error {
	for attempt := 1; ; attempt++ {
		brokeOff, err := o.request(ctx, buffer, offset)
		if !brokeOff || attempt == attempts || backOff(ctx, attempt) != nil {
			return o.bucket.failure("read", o.key, err)
		}
	}
}

func (o *object) request(ctx context.Context, buffer []byte, offset int64) (brokeOff bool, err error) {
	answer, err := o.bucket.client.GetObject(ctx, &s3.GetObjectInput{
		Bucket: &o.bucket.name, Key: &o.key, IfMatch: etagOf(o.info), Range: byteRange(offset, int64(len(buffer))),
	})
	switch statusOf(err) {
	case http.StatusPreconditionFailed, http.StatusNotFound, http.StatusRequestedRangeNotSatisfiable:
		return false, ErrChanged
	}
	if err != nil {
		return false, err
	}
	defer answer.Body.Close()
	switch {
	case versionOf(answer.ETag) != o.info.Version:
		return false, ErrChanged
	case aws.ToString(answer.ContentRange) == "" && int64(len(buffer)) != o.info.Size:
		return false, errRangeIgnored
	}
	if _, err := io.ReadFull(answer.Body, buffer); errors.Is(err, errShutdown) {
		return false, err
	} else if err != nil {
		// Not wrapped: a reader must not take this for the end of the file.
		return true, errors.New("the download broke off: " + err.Error())
	}
	return false, nil
}

func byteRange(offset, length int64) *string {
	return new(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
}

func (o *object) Stream() io.ReadCloser {
	s := &stream{object: o}
	s.ctx, s.cancel = context.WithCancel(o.ctx)
	return s
}

// stream fetches ranges ahead of its reader. Both their size and their number start small, since
// many readers want only a header.
type stream struct {
	object *object
	ctx    context.Context
	cancel context.CancelFunc
	next   int64    // the first byte not yet requested
	ahead  []*chunk // the first is being read
	read   int      // chunks so far
}

type chunk struct {
	buffer, unread []byte
	err            error
	done           chan struct{}
}

func (s *stream) Read(buffer []byte) (int, error) {
	var spare []byte
	if len(s.ahead) > 0 && len(s.ahead[0].unread) == 0 {
		spare, s.ahead[0] = s.ahead[0].buffer, nil
		s.ahead = s.ahead[1:]
		s.read++
	}
	for ; len(s.ahead) < min(s.read+1, parallelRanges) && s.next < s.object.info.Size; spare = nil {
		s.requestNext(spare)
	}
	if len(s.ahead) == 0 {
		return 0, io.EOF
	}
	first := s.ahead[0]
	<-first.done
	if first.err != nil {
		return 0, first.err
	}
	n := copy(buffer, first.unread)
	first.unread = first.unread[n:]
	return n, nil
}

func (s *stream) requestNext(buffer []byte) {
	offset := s.next
	size := int(min(max(offset, 1<<20), rangeSize, s.object.info.Size-offset))
	if cap(buffer) < size {
		buffer = make([]byte, size)
	}
	c := &chunk{buffer: buffer, unread: buffer[:size], done: make(chan struct{})}
	s.ahead, s.next = append(s.ahead, c), offset+int64(size)
	go func() {
		c.err = s.object.fetch(s.ctx, buffer[:size], offset)
		close(c.done)
	}()
}

func (s *stream) Close() error {
	s.cancel()
	return nil
}
