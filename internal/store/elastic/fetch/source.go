package fetch

import (
	"context"
	"maps"
	"slices"

	"spangraph/internal/fault"
	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Nothing tells how large documents are before they are read, so a search that may bring content starts with
// a small page. The next is sized by the last.
const (
	maxSourcePage   = 2500
	firstBulkyPage  = 64
	sourcePageBytes = 8 << 20
	// decodedPerByte is about the memory that a byte of a document takes until its answer is written.
	decodedPerByte = 3
)

// sourceSearch is a search for documents, with what to do with each.
type sourceSearch struct {
	client.Search
	page      int
	take      func(client.Hit) error
	enough    func() bool // unless nil, asked after each page
	forbidden func()      // unless nil, told that a stream was passed over
}

// spans reads these fields of the matching spans, or all if there are none.
func (r *Reader) spans(filter client.Object, fields []string, into gathered) sourceSearch {
	body, page := client.Object{"query": filter}, firstBulkyPage
	if fields != nil {
		body["_source"], page = fields, 8*page
	}
	return sourceSearch{Search: r.Traces.Search(body), page: page, take: func(h client.Hit) error {
		if record := stream.RecordOf(h); isSpan(&record) {
			d := into.of(record.TraceID)
			if d.cut = d.cut || len(d.records) >= documentsPerSpan*max(r.MaxSpans, trace.MaxSpans); !d.cut {
				d.records, d.maybeSynthetic = append(d.records, record), d.maybeSynthetic || stream.MaybeSynthetic(h)
			}
		}
		return nil
	}}
}

func (r *Reader) spansOf(ids, fields []string, into gathered) sourceSearch {
	s := r.spans(client.Terms(stream.TraceID, ids...), fields, into)
	if len(ids) == 1 {
		s.enough = func() bool { return into.of(ids[0]).pastLimit(r.MaxSpans) }
	}
	return s
}

func (r *Reader) eventsOf(ids []string, into gathered) sourceSearch {
	s := sourceSearch{Search: r.Logs.Search(client.Object{"query": client.Terms(stream.TraceID, ids...)}), page: firstBulkyPage}
	s.take = func(h client.Hit) error {
		log := stream.LogOf(h)
		d := into.of(log.TraceID)
		if stream.IsLogRecord(h) {
			d.logs = append(d.logs, log)
		} else {
			d.events = append(d.events, log)
		}
		if len(d.logs)+len(d.events) > 2*documentsPerSpan*max(r.MaxSpans, trace.MaxSpans) {
			return fault.New(fault.LimitExceeded, "a trace has too many events and log records to read; leave out its events and content")
		}
		return nil
	}
	s.forbidden = func() {
		for _, id := range ids {
			into.of(id).warnings = query.With(into.of(id).warnings, stream.LogsForbidden)
		}
	}
	return s
}

// eventFactsOf reads only the events, and only the attributes of them, that figures and scores depend on.
func (r *Reader) eventFactsOf(ids []string, into gathered) sourceSearch {
	s := r.eventsOf(ids, into)
	s.Body["query"] = client.AllOf(client.Terms(stream.TraceID, ids...), stream.EventFacts())
	s.page = maxSourcePage
	s.Body["_source"] = append(stream.FieldsOf(slices.Concat(dialect.EventKeys, dialect.ScoreEventKeys)...), stream.TraceID, stream.SpanID, stream.Observed)
	return s
}

// readSource pages every search to its end, with one request for each round of pages. It stops with
// store.ErrTooMuchToLoad past some bytes.
func (r *Reader) readSource(ctx context.Context, maxBytes int64, searches ...sourceSearch) error {
	if slices.ContainsFunc(searches, func(s sourceSearch) bool { return s.page == firstBulkyPage }) {
		if err := pressure.Expect(ctx); err != nil {
			return err
		}
	}
	// Events within one millisecond are often the messages of one prompt, and only _seq_no is sure to keep their order.
	arrival := client.Object{"_seq_no": client.Object{"unmapped_type": "long"}}
	for size, first := int64(0), true; len(searches) > 0; first = false {
		if first && r.unsequenced.Load() {
			arrival = client.Object{"_doc": "asc"}
		}
		results, err := r.searchPages(ctx, searches, arrival)
		if first && arrival["_doc"] == nil && client.IsInvalid(err) {
			arrival = client.Object{"_doc": "asc"}
			results, err = r.searchPages(ctx, searches, arrival)
			r.unsequenced.Store(err == nil)
		}
		if err != nil {
			return err
		}
		var next []sourceSearch
		for i, s := range searches {
			if results[i].Forbidden {
				s.forbidden()
				store.TallyOf(ctx).Warn(stream.LogsForbidden)
			}
			for _, reply := range results[i].Replies {
				hits, before := reply.Hits.Hits, size
				for _, h := range hits {
					if size += int64(trace.SizeOf(h.Source)); size > maxBytes {
						return store.ErrTooMuchToLoad
					} else if err := s.take(h); err != nil {
						return err
					}
				}
				if err := pressure.Spend(ctx, decodedPerByte*(size-before)); err != nil {
					return err
				}
				if len(hits) == s.page && (s.enough == nil || len(r.Datasets) > 1 || !s.enough()) {
					rest := s
					rest.page = int(min(sourcePageBytes*int64(s.page)/(size-before+1)+1, maxSourcePage))
					rest.Targets, rest.Body = []string{reply.Target}, maps.Clone(s.Body)
					rest.Body["search_after"] = hits[len(hits)-1].Sort
					next = append(next, rest)
				}
			}
		}
		searches = next
	}
	return nil
}

func (r *Reader) searchPages(ctx context.Context, searches []sourceSearch, arrival client.Object) ([]client.Result, error) {
	order := []client.Object{client.ByTime, arrival, {stream.SpanID: client.Object{"unmapped_type": "keyword"}}}
	pages := make([]client.Search, len(searches))
	for i, s := range searches {
		s.Body["size"], s.Body["sort"], s.Body["track_total_hits"] = s.page, order, false
		pages[i] = s.Search
	}
	return r.Client.Search(ctx, pages...)
}
