package embedded

import (
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"spangraph/internal/store/embedded/chunk"
	"spangraph/internal/store/embedded/pieces"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// sayings is a row of the index for search. A trace's rows list each distinct piece of its spans'
// content.SearchText once, and which pieces each span has. A later row's word on a span counts.
type sayings struct{ texts, spans []byte }

// said is what one span says.
type said struct {
	_          struct{} `cbor:",toarray"`
	SpanID     []byte
	Source     uint64 // a hash of all that it was read from
	HasContent bool
	Texts      pieces.Runs
}

// eachSayings visits a trace's rows, or those of several in the order of their numbers.
func eachSayings(t *transaction, numbers []int64, visit func(trace int64, texts []string, spans func() []said)) {
	var number int64
	var texts, spans []byte
	t.each("SELECT trace, texts, spans FROM sayings WHERE trace "+among+" ORDER BY trace, rowid", []any{list(numbers)}, []any{&number, &texts, &spans}, func() {
		visit(number, unpackBlock(t, texts), func() (all []said) {
			data, err := chunk.Unpack(spans)
			t.fail(errors.Join(err, chunk.Unmarshal(data, &all)))
			return all
		})
	})
}

// sourceOf changes whenever what a span says may have. Equal large values of a trace print alike.
func sourceOf(span *trace.Span) uint64 {
	hash := xxhash.New()
	for _, record := range content.Sources(span) {
		_, _ = fmt.Fprintln(hash, record.Kind, record.Status, record.Record.Attributes, record.Events) // a hash never fails to write
	}
	return hash.Sum64()
}

// newSayings reads the spans that are new or have changed, one at a time.
func (l *loaded) newSayings() (rows []sayings) {
	t := l.pieces.tx
	var pool pieces.Pool
	known := map[string]uint64{}
	eachSayings(t, []int64{l.row.number}, func(_ int64, texts []string, spans func() []said) {
		pool.Recall(texts)
		for _, span := range spans() {
			known[chunk.UnpackID(span.SpanID)] = span.Source
		}
	})

	var pending []said
	flushed := pool.Bytes()
	flush := func() {
		var texts []string
		for _, block := range pool.Blocks() {
			texts = append(texts, block...)
		}
		spans, err := chunk.Marshal(pending)
		t.fail(err)
		rows, pending, flushed = append(rows, sayings{packBlock(texts), chunk.PackText(spans)}), nil, pool.Bytes()
	}
	// Most of a prompt was in the one before, and need not be folded again.
	folded := map[pieces.Key]pieces.Runs{}
	for _, span := range l.Spans {
		next, source := said{SpanID: chunk.PackID(span.Record.SpanID)}, sourceOf(span)
		if before, isKnown := known[span.Record.SpanID]; isKnown && before == source || !t.ok() {
			continue
		}
		var slots []slot
		for _, source := range content.Sources(span) {
			slots = spanSlots(slots, source)
		}
		undo := l.pieces.fill(slots)
		next.Source, next.HasContent = source, content.Say(span, func(text string) {
			key := pieces.Whole(text).Key
			if folded[key] == nil {
				for _, piece := range cutSaying(content.Fold(text)) {
					folded[key] = folded[key].With(pool.Add(pieces.Whole(piece)))
				}
			}
			for number := range folded[key].All() {
				next.Texts = next.Texts.With(number)
			}
		})
		if undo(); next.HasContent || known[span.Record.SpanID] != 0 {
			pending = append(pending, next)
		}
		if pool.Bytes()-flushed > 1<<20 {
			flush()
		}
	}
	if len(pending) > 0 {
		flush()
	}
	return rows
}

// partMark begins each piece that is a part of a text. Parts that follow each other are of the same text.
const partMark = content.Separator

// cutSaying cuts a long text into parts, since a history may be sent again as one string that grows.
func cutSaying(folded string) (parts []string) {
	const longestWhole = 1024
	if len(folded) <= longestWhole {
		return []string{folded}
	}
	for _, piece := range pieces.Split(folded) {
		parts = append(parts, partMark+piece.Text)
	}
	return append(parts, "")
}
