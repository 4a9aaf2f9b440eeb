package rows

import (
	"cmp"
	"encoding/binary"
	"maps"
	"reflect"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

const (
	// maxValueBytes is the widest value of an attribute that a row holds. The Source gives the others.
	maxValueBytes = 200
	// maxAttributeColumns bounds a segment's columns when senders make up keys.
	maxAttributeColumns = 256
)

// lists are the columns of a segment before they are packed.
type lists struct {
	size     map[query.Subject]int
	texts    map[columnID]*column.TextList
	numbers  map[columnID]*[]float64
	integers map[columnID]*[]int64
	spanIDs  []string
}

func newLists() lists {
	return lists{
		size: map[query.Subject]int{}, texts: map[columnID]*column.TextList{}, numbers: map[columnID]*[]float64{}, integers: map[columnID]*[]int64{},
	}
}

func listIn[L any](all map[columnID]*L, id columnID) *L {
	if all[id] == nil {
		all[id] = new(L)
	}
	return all[id]
}

// Builder makes a segment.
type Builder struct {
	lists
	folder  *Folder
	writers map[query.Subject][]func(row uint32, of query.Row)

	attributes   map[string]*attributeList // nil for a key that is not held
	columns      int
	omitted      []string
	lastResource struct {
		attributes trace.Attributes
		text       string
	}
}

// attributeList spares encoding the values that it has seen.
type attributeList struct {
	*column.TextList
	texts    map[string]uint32
	integers map[int64]uint32
}

// NewBuilder starts an empty segment.
func (f *Folder) NewBuilder() *Builder {
	b := &Builder{lists: newLists(), folder: f, writers: map[query.Subject][]func(uint32, query.Row){}, attributes: map[string]*attributeList{}}
	for _, subject := range []query.Subject{query.Spans, query.Traces} {
		for _, field := range subject.Fields() {
			b.text(fieldColumn(subject, field), field.Reader())
		}
		for _, number := range subject.Numbers() {
			if number.Detail() != query.ToolArguments {
				b.number(numberColumn(subject, number), number.Reader())
			}
		}
		b.figures(subject)
	}
	for _, part := range summaryIntegers {
		b.integer(part.id, func(r query.Row) int64 { return part.get(&r.Trace.Summary) })
	}
	b.integer(leads, func(r query.Row) int64 { return int64(r.Trace.Lead.Index()) })
	b.integer(descendants, func(r query.Row) int64 { return int64(r.Span.Descendants()) })
	b.integer(parentDistances, func(r query.Row) int64 {
		distance, _ := parentOf(r.Span)
		return distance
	})
	b.text(strayParents, func(r query.Row) string {
		_, stray := parentOf(r.Span)
		return stray
	})
	b.integer(errorTexts, func(r query.Row) int64 { return oneIf(f.config.Partial || content.MayHaveErrorText(r.Span)) })
	if !f.config.Partial { // such a Source finds responses by itself
		b.integer(responses, func(r query.Row) int64 { return responseHash(r.Span.ResponseID) })
	}
	b.integer(scoreCounts, b.addScores)
	b.text(resources, func(r query.Row) string { return b.resourceText(r.Span.Record.Resource) })
	omitted := listIn(b.texts, omittedKeys)
	b.write(query.Spans, func(row uint32, r query.Row) {
		b.spanIDs = column.Push(b.spanIDs, r.Span.Record.SpanID)
		omitted.Add(row, b.addAttributes(row, r.Span.Record.Attributes))
	})
	return b
}

func (b *Builder) write(subject query.Subject, writer func(uint32, query.Row)) {
	b.writers[subject] = append(b.writers[subject], writer)
}

func (b *Builder) text(id columnID, read func(query.Row) string) {
	list := listIn(b.texts, id)
	b.write(id.Subject, func(row uint32, r query.Row) { list.Add(row, read(r)) })
}

func (b *Builder) number(id columnID, read func(query.Row) (float64, bool)) {
	list := listIn(b.numbers, id)
	b.write(id.Subject, func(_ uint32, r query.Row) { *list = column.Push(*list, orNaN(read(r))) })
}

func (b *Builder) integer(id columnID, read func(query.Row) int64) {
	list := listIn(b.integers, id)
	b.write(id.Subject, func(_ uint32, r query.Row) { *list = column.Push(*list, read(r)) })
}

func (b *Builder) figures(subject query.Subject) {
	var usage *trace.Usage
	var cost *trace.Cost
	noUsage, noCost := new(trace.Usage), new(trace.Cost)
	b.write(subject, func(_ uint32, r query.Row) {
		usage, cost = r.Figures()
		usage, cost = cmp.Or(usage, noUsage), cmp.Or(cost, noCost)
	})
	b.integer(usages(subject), func(query.Row) int64 { return oneIf(usage != noUsage) })
	for _, count := range counts {
		b.integer(ownColumn(subject, count.name), func(query.Row) int64 { return *count.in(usage, cost) })
	}
	for _, amount := range amounts {
		b.number(ownColumn(subject, amount.name), func(query.Row) (float64, bool) {
			usd, known := amount.in(cost)
			return *usd, *known
		})
	}
}

// Expect makes room for about so many spans.
func (b *Builder) Expect(spans int) {
	spans += spans / 16
	b.spanIDs = slices.Grow(b.spanIDs, spans)
	growSpanLists(b.numbers, spans)
	growSpanLists(b.integers, spans)
}

func growSpanLists[T any](lists map[columnID]*[]T, spans int) {
	for id, list := range lists {
		if id.Subject == query.Spans {
			*list = slices.Grow(*list, spans)
		}
	}
}

// Spans is the number of spans added so far.
func (b *Builder) Spans() int { return b.size[query.Spans] }

// Entry is a trace with what it was resolved from.
type Entry struct {
	*trace.Trace
	Records []trace.Record
	Logs    []trace.Log
	Silent  bool // known to have no content
}

// Add adds a trace, which the segment must not have yet.
func (b *Builder) Add(entry Entry) {
	t, records, logs := entry.Trace, entry.Records, entry.Logs
	whole := query.RowOf(t)
	for subject, writers := range b.writers {
		next := b.size[subject]
		for _, row := range whole.Rows(subject) {
			for _, write := range writers {
				write(uint32(next), row)
			}
			next++
		}
		b.size[subject] = next
	}
	copies, silences := listIn(b.integers, traceCopies), listIn(b.integers, traceSilences)
	*copies, *silences = append(*copies, oneIf(len(records) > len(t.Spans))), append(*silences, oneIf(entry.Silent))

	hours := []query.Hour{query.HourOf(t.Start)}
	note := func(at time.Time) {
		if hour := query.HourOf(at); hour != hours[len(hours)-1] {
			hours = append(hours, hour)
		}
	}
	for i := range records {
		note(records[i].Start)
		if next := records[i].Start.Truncate(time.Hour).Add(time.Hour); !records[i].End.Before(next) { // for its events, which may not be loaded
			note(next)
		}
		for _, event := range records[i].Events {
			note(event.Time)
		}
	}
	for i := range logs {
		note(logs[i].Time)
	}
	for i := range t.Scores {
		note(t.Scores[i].Time)
	}
	slices.Sort(hours)
	var text []byte
	for _, hour := range slices.Compact(hours) {
		text = binary.BigEndian.AppendUint32(text, uint32(hour))
	}
	listIn(b.texts, traceHours).Add(uint32(b.size[query.Traces]-1), string(text))
}

// hoursIn reads a text of traceHours: those in which the trace has an event, a log record, a score or a span's start, and the next if the span lasts into it.
func hoursIn(text string) (hours []query.Hour) {
	for packed := range slices.Chunk([]byte(text), 4) {
		hours = append(hours, query.Hour(binary.BigEndian.Uint32(packed)))
	}
	return hours
}

// addAttributes gives the span's text for omittedKeys.
func (b *Builder) addAttributes(row uint32, attributes trace.Attributes) string {
	b.omitted = b.omitted[:0]
	for key, value := range attributes {
		list, known := b.attributes[key]
		if !known {
			if b.columns < maxAttributeColumns && b.folder.config.Holds(key) {
				list = &attributeList{listIn(b.texts, attributeColumn(key)), map[string]uint32{}, map[int64]uint32{}}
				b.columns++
			}
			b.attributes[key] = list
		}
		if list == nil || !fitsRow(value) {
			b.omitted = append(b.omitted, key)
		} else {
			list.add(row, value)
		}
	}
	slices.Sort(b.omitted)
	return string(query.GroupOf(b.omitted...))
}

func fitsRow(value any) bool {
	_, deferred := value.(*trace.Deferred)
	size := trace.SizeOf(value)
	return !deferred && size > 0 && size <= maxValueBytes
}

func (l *attributeList) add(row uint32, value any) {
	switch v := value.(type) {
	case string:
		addSeen(l.TextList, l.texts, row, v)
	case int64:
		addSeen(l.TextList, l.integers, row, v)
	default:
		l.Add(row, query.GroupValue(value))
	}
}

func addSeen[V comparable](list *column.TextList, seen map[V]uint32, row uint32, value V) {
	place, known := seen[value]
	if !known {
		place = list.NewPlace(query.GroupValue(value))
		seen[value] = place
	}
	list.AddPlace(row, place)
}

func (b *Builder) resourceText(attributes trace.Attributes) string {
	last := &b.lastResource
	if reflect.ValueOf(attributes).Pointer() == reflect.ValueOf(last.attributes).Pointer() {
		return last.text
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		var value string
		if b.folder.config.Holds(key) && fitsRow(attributes[key]) {
			value = query.GroupValue(attributes[key])
		}
		parts = append(parts, key, value)
	}
	last.attributes, last.text = attributes, string(query.GroupOf(parts...))
	return last.text
}

// Segment ends the building.
func (b *Builder) Segment() *Segment { return b.pack(b.folder) }
