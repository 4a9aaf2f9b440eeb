package embedded

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/store/embedded/pieces"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// maxInlineBytes is the largest value that stays in its span's item. A larger one is cut into pieces, and a
// trace.Deferred takes its place, whose Where says first whether they are a text or CBOR, and then their Runs.
const maxInlineBytes = 256

const (
	asText uint32 = iota
	asCBOR
)

// largeValue is a value on its way into its trace's pool.
type largeValue struct {
	*trace.Deferred
	pieces []pieces.Piece
}

// deferrer replaces large values, and leaves the maps and lists that it is given as they are.
type deferrer struct {
	values []largeValue
	err    error
}

func (d *deferrer) value(value any) any {
	size := trace.SizeOf(value)
	if size <= maxInlineBytes {
		return value
	}
	large := largeValue{Deferred: &trace.Deferred{Size: int64(size), Where: []uint32{asText}, Value: value}}
	if text, isText := value.(string); isText {
		large.pieces = pieces.Split(text)
	} else {
		encoded, err := chunk.Marshal(value)
		large.pieces, large.Where[0], d.err = pieces.SplitCBOR(string(encoded)), asCBOR, cmp.Or(d.err, err)
	}
	d.values = append(d.values, large)
	return large.Deferred
}

func (d *deferrer) attributes(attributes trace.Attributes) trace.Attributes {
	var large []string
	for key, value := range attributes {
		if trace.SizeOf(value) > maxInlineBytes && !slices.Contains(dialect.EventKeys, key) {
			large = append(large, key)
		}
	}
	if len(large) == 0 {
		return attributes
	}
	attributes = maps.Clone(attributes)
	for _, key := range slices.Sorted(slices.Values(large)) {
		attributes[key] = d.value(attributes[key])
	}
	return attributes
}

func (d *deferrer) event(event trace.Event) trace.Event {
	event.Attributes, event.Body = d.attributes(event.Attributes), d.value(event.Body)
	dialect.FinishReasonIn(&event) // which leaves its extract
	return event
}

func (d *deferrer) record(sent *trace.Record, dialects trace.Dialects) *trace.Record {
	attributes, events := d.attributes(sent.Attributes), slices.Clone(sent.Events)
	for i := range events {
		events[i] = d.event(events[i])
	}
	if len(d.values) == 0 {
		return sent
	}
	record := *sent
	record.Attributes, record.Events = attributes, events
	dialects.Read(&record, events, new(trace.Facts)) // which leaves the extracts, from which it can be read again without content
	return &record
}

// slot is a place that holds a deferred value.
type slot struct {
	*trace.Deferred
	key string // empty for an event's body
	set func(value any)
}

func attributeSlots(slots []slot, attributes trace.Attributes) []slot {
	for key, value := range attributes {
		if deferred, ok := value.(*trace.Deferred); ok {
			slots = append(slots, slot{deferred, key, func(value any) { attributes[key] = value }})
		}
	}
	return slots
}

func eventSlots(slots []slot, event *trace.Event) []slot {
	if deferred, ok := event.Body.(*trace.Deferred); ok {
		slots = append(slots, slot{deferred, "", func(value any) { event.Body = value }})
	}
	return attributeSlots(slots, event.Attributes)
}

func recordSlots(slots []slot, record *trace.Record) []slot {
	for i := range record.Events {
		slots = eventSlots(slots, &record.Events[i])
	}
	return attributeSlots(slots, record.Attributes)
}

// spanSlots can name a value twice, since a span's events are copies of its record's.
func spanSlots(slots []slot, span *trace.Span) []slot {
	for i := range span.Events {
		slots = eventSlots(slots, &span.Events[i])
	}
	return recordSlots(slots, span.Record)
}

// pieceReader reads the large values of one trace.
type pieceReader struct {
	tx     *transaction
	trace  int64
	firsts []uint32 // of its blocks
	blocks map[uint32][]string
	bytes  int
}

// fill puts in the values, and gives a function that takes them out again.
func (r *pieceReader) fill(slots []slot) (undo func()) {
	read := map[*trace.Deferred]any{}
	for _, s := range slots {
		if read[s.Deferred] == nil {
			read[s.Deferred] = r.value(s.Deferred)
		}
		s.set(read[s.Deferred])
	}
	return func() {
		for _, s := range slots {
			s.set(s.Deferred)
		}
	}
}

func (r *pieceReader) value(deferred *trace.Deferred) (value any) {
	if len(deferred.Where) == 0 { // only its extracts were kept
		return nil
	}
	var text strings.Builder
	text.Grow(int(deferred.Size))
	for number := range pieces.Runs(deferred.Where[1:]).All() {
		text.WriteString(r.piece(number))
	}
	if deferred.Where[0] == asText || r.tx.err != nil {
		return text.String()
	}
	r.tx.fail(chunk.Unmarshal([]byte(text.String()), &value))
	return value
}

func (r *pieceReader) piece(number uint32) string {
	const maxCachedBytes = 16 << 20
	if r.blocks == nil {
		var first uint32
		r.tx.each("SELECT first FROM blocks WHERE trace = ? ORDER BY first", []any{r.trace}, []any{&first}, func() { r.firsts = append(r.firsts, first) })
	}
	if r.blocks == nil || r.bytes > maxCachedBytes {
		r.blocks, r.bytes = map[uint32][]string{}, 0
	}
	after, _ := slices.BinarySearch(r.firsts, number+1)
	if after == 0 || r.tx.err != nil {
		r.tx.fail(pieces.ErrDamaged)
		return ""
	}
	first := r.firsts[after-1]
	if r.blocks[first] == nil {
		r.blocks[first] = unpackBlock(r.tx, value[[]byte](r.tx, "SELECT data FROM blocks WHERE trace = ? AND first = ?", r.trace, first))
		for _, text := range r.blocks[first] {
			r.bytes += len(text)
		}
	}
	if block := r.blocks[first]; int(number-first) < len(block) {
		return block[number-first]
	}
	r.tx.fail(pieces.ErrDamaged)
	return ""
}

func packBlock(block []string) []byte { return chunk.PackText(pieces.Pack(block)) }

func unpackBlock(t *transaction, packed []byte) []string {
	data, err := chunk.Unpack(packed)
	t.fail(err)
	block, err := pieces.Unpack(data)
	t.fail(err)
	return block
}
