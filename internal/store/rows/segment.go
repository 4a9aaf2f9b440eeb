package rows

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// ErrDamaged says that a segment's file cannot be read. The owner clears the table and derives its rows again.
var ErrDamaged = errors.New("a file of rows is damaged")

// Segment is the rows of some whole traces. Its bytes are the compressed columns, the index, and the index's place.
type Segment struct {
	index
	places map[columnID]place
	folder *Folder
	id     uint64 // in this process
	bytes  int64

	data       atomic.Pointer[io.ReaderAt] // memory, until it has a file
	file       string                      // guarded by its table's mutex
	lastUsed   atomic.Int64
	searchText atomic.Pointer[keptText]
	rootValues atomic.Pointer[keptRoots]
}

type index struct {
	Spans, Traces, Scores int
	From, To              int64 // the range of the spans' starts
	Hours                 HourSums
	HasDetails            bool
	Columns               []place
}

type place struct {
	_              struct{} `cbor:",toarray"`
	ID             columnID
	Offset, Length int64
	Checksum       uint32
}

// HourSum describes the traces that have anything in one hour.
type HourSum struct {
	_      struct{} `cbor:",toarray"`
	Hour   query.Hour
	Digest uint64 // changes with any of their rows
	Traces int64
	Spans  int64 // of those that begin in it
}

// HourSums are in ascending order.
type HourSums []HourSum

// add counts a trace, or takes it out again if its spans are negative.
func (sums HourSums) add(hours []query.Hour, digest uint64, spans int64) HourSums {
	sum := HourSum{Digest: digest, Traces: 1, Spans: spans}
	if spans < 0 {
		sum.Digest, sum.Traces = -digest, -1
	}
	for _, sum.Hour = range hours {
		sums = sums.with(sum)
		sum.Spans = 0
	}
	return sums
}

func (sums HourSums) with(other HourSum) HourSums {
	i, found := sums.find(other.Hour)
	if !found {
		return slices.Insert(sums, i, other)
	}
	sum := &sums[i]
	if sum.Digest, sum.Traces, sum.Spans = sum.Digest+other.Digest, sum.Traces+other.Traces, sum.Spans+other.Spans; sum.Traces == 0 {
		return slices.Delete(sums, i, i+1)
	}
	return sums
}

func (sums HourSums) find(hour query.Hour) (int, bool) {
	return slices.BinarySearchFunc(sums, hour, func(sum HourSum, hour query.Hour) int { return cmp.Compare(sum.Hour, hour) })
}

// Within gives those of the hours that overlap a range.
func (sums HourSums) Within(r query.Range) HourSums {
	if r.Empty() {
		return nil
	}
	first, _ := sums.find(query.HourOf(r.From))
	end, _ := sums.find(r.LastHour() + 1)
	return sums[first:end]
}

func (sums HourSums) has(hour query.Hour) bool {
	_, found := sums.find(hour)
	return found
}

func (s *Segment) size(subject query.Subject) int {
	if subject == query.Traces {
		return s.Traces
	}
	return s.Spans
}

func (s *Segment) span() query.Range { return query.Between(s.From, s.To) }

// Segments have checksums of their own.
var (
	compressor, lightCompressor = newCompressor(false), newCompressor(true)
	decompressor, _             = zstd.NewReader(nil)
)

// A light compressor's bytes are a fifth more, and take about half as long to read.
func newCompressor(light bool) *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, // the options are valid
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<18), zstd.WithNoEntropyCompression(light))
	return encoder
}

type segmentWriter struct {
	index
	data, plain, compressed []byte
}

func (w *segmentWriter) add(id columnID, c *column.Column) {
	w.plain = c.Append(w.plain[:0])
	encoder := compressor
	if id.Family == fieldFamily || id.Family == ownFamily { // which most questions read, and a large space has no room for in memory
		encoder = lightCompressor
	}
	w.compressed = encoder.EncodeAll(w.plain, w.compressed[:0])
	w.Columns = append(w.Columns, w.put(id, w.compressed))
}

func (w *segmentWriter) put(id columnID, data []byte) place {
	at := place{ID: id, Offset: int64(len(w.data)), Length: int64(len(data)), Checksum: crc32.ChecksumIEEE(data)}
	w.data = append(w.data, data...)
	return at
}

const trailerBytes = 12

// Texts come from senders, who need not keep to UTF-8.
var decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: 1<<31 - 1, MaxMapPairs: 1<<31 - 1}.DecMode()

func (w *segmentWriter) finish(folder *Folder) *Segment {
	encoded, _ := cbor.Marshal(w.index) // it has plain types alone
	at := w.put(columnID{}, encoded)
	w.data = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(w.data, uint64(at.Offset)), at.Checksum)
	return newSegment(folder, w.index, bytes.NewReader(slices.Clone(w.data)), int64(len(w.data)))
}

var lastSegmentID atomic.Uint64

func newSegment(folder *Folder, contents index, data io.ReaderAt, size int64) *Segment {
	s := &Segment{index: contents, places: make(map[columnID]place, len(contents.Columns)), folder: folder, id: lastSegmentID.Add(1), bytes: size}
	for _, at := range s.Columns {
		s.places[at.ID] = at
	}
	s.Columns = nil
	s.data.Store(&data)
	return s
}

// openSegment keeps the file open, so that deleting it does not disturb those who still read it.
func openSegment(folder *Folder, path string) (*Segment, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var contents index
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		contents, err = readIndex(file, size)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s := newSegment(folder, contents, file, size)
	s.file = path
	return s, nil
}

func readIndex(file io.ReaderAt, size int64) (contents index, err error) {
	var trailer [trailerBytes]byte
	if _, err := file.ReadAt(trailer[:], size-trailerBytes); err != nil {
		return contents, err
	}
	at := place{Offset: int64(binary.BigEndian.Uint64(trailer[:])), Checksum: binary.BigEndian.Uint32(trailer[8:])}
	if at.Length = size - trailerBytes - at.Offset; at.Offset < 0 || at.Length < 0 {
		return contents, ErrDamaged
	}
	data, err := at.read(file, nil)
	if err == nil {
		err = decoder.Unmarshal(data, &contents)
	}
	return contents, err
}

// read uses the buffer if it is large enough.
func (at place) read(from io.ReaderAt, buffer []byte) ([]byte, error) {
	data := slices.Grow(buffer[:0], int(at.Length))[:at.Length]
	if _, err := from.ReadAt(data, at.Offset); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	} else if crc32.ChecksumIEEE(data) != at.Checksum {
		return nil, ErrDamaged
	}
	return data, nil
}

// noColumn stands for a column in which no row has a value.
var noColumn = new(column.Column)

// loadBuffers are reused, since the first touch of new memory takes longer than decompressing into it.
type loadBuffers struct{ compressed, plain []byte }

var spareBuffers = sync.Pool{New: func() any { return new(loadBuffers) }}

func (s *Segment) load(id columnID) (_ *column.Column, err error) {
	at, exists := s.places[id]
	if !exists {
		return noColumn, nil
	}
	b := spareBuffers.Get().(*loadBuffers)
	defer spareBuffers.Put(b)
	if b.compressed, err = at.read(*s.data.Load(), b.compressed); err == nil {
		b.plain, err = decompressor.DecodeAll(b.compressed, b.plain[:0])
	}
	if err != nil {
		return noColumn, err
	}
	return column.Parse(b.plain), nil
}

// writeTo moves the segment from memory to a new file in a folder.
func (s *Segment) writeTo(dir string) error {
	file, err := os.CreateTemp(dir, "*"+segmentSuffix)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, io.NewSectionReader(*s.data.Load(), 0, s.bytes)); err != nil {
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	s.file = file.Name()
	s.data.Store(new(io.ReaderAt(file)))
	return nil
}
