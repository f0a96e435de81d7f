package txlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/formats/store"
)

const receiptSuffix = ".receipt"

// Receipt is the finished work of one load, kept until its batch commits.
type Receipt struct {
	// Fingerprint is a digest of everything that the work depended on, but for its own input.
	Fingerprint string `json:"fingerprint"`
	Load        *Load  `json:"load"`
	Files       []File `json:"files"`
	FirstLogID  int64  `json:"first_log_id"`
	// Repeats lists earlier loads most of whose records this one read again.
	Repeats []string `json:"repeats,omitempty"`
	// Totals are those of its whole input, if a control file states them.
	Totals *Totals `json:"totals,omitempty"`
	// Misses is, by lookup, what the load added to the batch's sample of keys that were not found.
	Misses []map[string]int64 `json:"misses,omitempty"`
	// Piece is set while the load has read only part of its input.
	Piece *Piece `json:"piece,omitempty"`
	// Owner is the process that did the work.
	Owner string `json:"owner"`
	// Members lists the members that the load inferred, in order, in the ledger's own encoding.
	Members []byte `json:"-"`
}

// Owns reports whether a receipt is this process's.
func (w *Work) Owns(receipt *Receipt) bool { return receipt.Owner == w.owner }

// Save keeps a receipt. Its files must be durable; the receipt need not be, since it carries a
// checksum and losing it only costs time.
func (w *Work) Save(ctx context.Context, receipt *Receipt) error {
	receipt.Owner = w.owner
	head, err := json.Marshal(receipt)
	if err != nil {
		return err
	}
	data := slices.Concat(head, []byte{'\n'}, receipt.Members)
	data = binary.LittleEndian.AppendUint64(data, xxh3.Hash(data))
	return writeUnsynced(ctx, w.store, w.name(receipt.name()+receiptSuffix), data)
}

// parseReceipt returns nil for a receipt that a crash left unfinished.
func parseReceipt(data []byte) *Receipt {
	end := len(data) - 8
	if end < 0 || binary.LittleEndian.Uint64(data[end:]) != xxh3.Hash(data[:end]) {
		return nil
	}
	head, members, _ := bytes.Cut(data[:end], []byte{'\n'})
	receipt := &Receipt{Members: members}
	if json.Unmarshal(head, receipt) != nil || receipt.Load == nil {
		return nil
	}
	return receipt
}

// Receipts returns the whole receipts whose files are all there, by load ID or PieceName, and the staged files that none of them names.
func (w *Work) Receipts(ctx context.Context) (receipts map[string]*Receipt, orphans []string, err error) {
	listed, err := w.store.List(ctx, workFolderOf(w.Batch))
	if err != nil {
		return nil, nil, err
	}
	sizes := map[string]int64{}
	for _, info := range listed {
		if strings.HasSuffix(info.Name, stagedSuffix) {
			sizes[info.Name] = info.Size
		}
	}
	isLost := func(file File) bool {
		size, found := sizes[file.Staged]
		return !found || size != file.Size
	}
	receipts = map[string]*Receipt{}
	for _, info := range listed {
		if !strings.HasSuffix(info.Name, receiptSuffix) {
			continue
		}
		data, err := store.ReadAll(ctx, w.store, info.Name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
		receipt := parseReceipt(data)
		if receipt == nil || slices.ContainsFunc(receipt.Files, isLost) {
			continue
		}
		receipts[receipt.name()] = receipt
		for _, file := range receipt.Files {
			delete(sizes, file.Staged)
		}
	}
	return receipts, slices.Collect(maps.Keys(sizes)), nil
}

// RemoveOrphans frees the room of failed attempts. It is safe only under a lock that keeps other runs out.
func (w *Work) RemoveOrphans(ctx context.Context, orphans []string) error {
	return removeAll(ctx, w.store, orphans)
}

// Discard removes a receipt and its files.
func (w *Work) Discard(ctx context.Context, receipt *Receipt) error {
	names := []string{w.name(receipt.name() + receiptSuffix)}
	for _, file := range receipt.Files {
		names = append(names, file.Staged)
	}
	return removeAll(ctx, w.store, names)
}

// Unfinished lists the input files that a run has converted for the batch after this one.
func (s *Snapshot) Unfinished(ctx context.Context) ([]string, error) {
	receipts, _, err := NewWork(s).Receipts(ctx)
	names := []string{}
	for _, id := range slices.Sorted(maps.Keys(receipts)) {
		if load := receipts[id].Load; load.RetryOf == "" {
			names = append(names, load.Input.Name)
		}
	}
	return slices.Compact(names), err
}
