package elastic

import (
	"context"
	"maps"

	"spangraph/internal/store"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// sourcePage is smaller than maxRows because documents carry content.
const sourcePage = 2500

// Events within one millisecond are often the messages of one prompt, and only _seq_no keeps their order.
var sourceOrder = []object{
	byStart("ASC"),
	{"_seq_no": object{"unmapped_type": "long"}},
	{spanIDField: object{"unmapped_type": "keyword"}},
}

// fetch is a search for whole documents, with what to do with each.
type fetch struct {
	search
	take func(hit) error
}

func (v *view) fetchSpans(ids []string, into *gathered) fetch {
	return fetch{search{v.traces, object{"query": terms(traceIDField, ids...)}}, func(h hit) error { return into.add(h.record()) }}
}

func (v *view) fetchEvents(ids []string, into *gathered) fetch {
	return fetch{search{v.logs, object{"query": terms(traceIDField, ids...)}}, func(h hit) error { return into.addEvent(h.log(), h.isLogRecord()) }}
}

// fetchEventFacts reads only the events, and only the attributes of them, that figures depend on.
func (v *view) fetchEventFacts(ids []string, into *gathered) fetch {
	f := v.fetchEvents(ids, into)
	f.body["query"] = allOf(terms(traceIDField, ids...), eventFacts())
	f.body["_source"] = append(fieldsOf(dialect.EventKeys...), traceIDField, spanIDField, observedField)
	return f
}

// fetchAll pages every fetch to its end, with one request for each round of pages.
func (v *view) fetchAll(ctx context.Context, fetches ...fetch) error {
	for size := 0; len(fetches) > 0; {
		searches := make([]search, len(fetches))
		for i, f := range fetches {
			f.body["size"], f.body["sort"], f.body["track_total_hits"] = sourcePage, sourceOrder, false
			searches[i] = f.search
		}
		replies, err := v.multiSearch(ctx, searches...)
		if err != nil {
			return err
		}
		var next []fetch
		for i, f := range fetches {
			for _, reply := range replies[i] {
				hits := reply.Hits.Hits
				for _, h := range hits {
					if size += trace.SizeOf(h.Source); size > trace.MaxBytes {
						return store.ErrTooMuchToLoad
					}
					if err := f.take(h); err != nil {
						return err
					}
				}
				if len(hits) == sourcePage {
					body := maps.Clone(f.body)
					body["search_after"] = hits[len(hits)-1].Sort
					next = append(next, fetch{search{streams{names: []string{reply.stream}}, body}, f.take})
				}
			}
		}
		fetches = next
	}
	return nil
}
