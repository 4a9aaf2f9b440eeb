package stream

import (
	"context"
	"iter"
	"maps"
	"slices"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/trace"
)

// Counts holds a number of documents by trace id.
type Counts map[string]int

// ByTrace gives the aggregations that count the documents of up to some traces.
func ByTrace(most int) client.Object { return countBy(most, TraceID) }

func countBy(most int, fields ...string) client.Object {
	aggregations := client.Object{}
	for _, field := range fields {
		aggregations[field] = client.Object{"terms": client.Object{"field": field, "size": max(most, 1), "execution_hint": "map"}}
	}
	return aggregations
}

// Add takes in what ByTrace gave, and reports whether that was all.
func (c Counts) Add(results ...client.Result) (complete bool) { return c.add(TraceID, results...) }

func (c Counts) add(field string, results ...client.Result) (complete bool) {
	complete = true
	for _, result := range results {
		for _, reply := range result.Replies {
			complete = complete && !reply.TerminatedEarly && reply.Aggregations[field].Others == 0
			for _, bucket := range reply.Aggregations[field].Buckets {
				c[trace.AsText(bucket.Key)] += int(bucket.Count)
			}
		}
	}
	delete(c, "")
	return complete
}

// Concerned is what some documents can change: their own traces, and the traces and the responses that they may score.
type Concerned struct{ Traces, Responses Counts }

// NewConcerned starts with nothing.
func NewConcerned() Concerned { return Concerned{Counts{}, Counts{}} }

func (c Concerned) byField(ofLogs bool) map[string]Counts {
	if ofLogs {
		return map[string]Counts{TraceID: c.Traces, ScoredResponse: c.Responses}
	}
	return map[string]Counts{TraceID: c.Traces, LinkedTrace: c.Traces}
}

// ByConcern gives the aggregations for Concerned.Add.
func ByConcern(most int, ofLogs bool) client.Object {
	return countBy(most, slices.Collect(maps.Keys(Concerned{}.byField(ofLogs)))...)
}

// Add reports whether the result had all.
func (c Concerned) Add(result client.Result, ofLogs bool) bool {
	for field, into := range c.byField(ofLogs) {
		if !into.add(field, result) {
			return false
		}
	}
	return true
}

// ListConcerned is ListTraces for all that the documents can change.
func (s *Space) ListConcerned(ctx context.Context, in Signal, clause client.Object, into Concerned) error {
	for field, counts := range into.byField(in.Optional) {
		if err := s.ListValues(ctx, in, field, client.AllOf(clause, client.Exists(field)), counts); err != nil {
			return err
		}
	}
	return nil
}

// ListTraces counts by trace all documents that match, however many there are.
func (s *Space) ListTraces(ctx context.Context, in Signal, clause client.Object, into Counts) error {
	return s.ListValues(ctx, in, TraceID, clause, into)
}

// ListValues is ListTraces for any field.
func (s *Space) ListValues(ctx context.Context, in Signal, field string, clause client.Object, into Counts) error {
	const pageSize = 10_000
	for _, name := range in.Names {
		for composite := (client.Object{"size": pageSize, "sources": []client.Object{{"id": client.Object{"terms": client.Object{"field": field}}}}}); ; {
			body := client.Object{"size": 0, "track_total_hits": false, "query": clause, "aggs": client.Object{"page": client.Object{"composite": composite}}}
			results, err := s.Search(ctx, client.Search{Targets: []string{name}, Body: body, IfPermitted: in.Optional})
			if err != nil {
				return err
			} else if len(results[0].Replies) == 0 {
				break
			}
			page := results[0].Replies[0].Aggregations["page"]
			for _, bucket := range page.Buckets {
				key, _ := bucket.Key.(map[string]any)
				into[trace.AsText(key["id"])] += int(bucket.Count)
			}
			if len(page.Buckets) < pageSize {
				break
			}
			composite["after"] = page.AfterKey
		}
	}
	delete(into, "")
	return nil
}

// CountEach counts the spans that match each filter, in one request.
func (s *Space) CountEach(ctx context.Context, filters ...client.Object) ([]int, error) {
	searches, counts := make([]client.Search, len(filters)), make([]int, len(filters))
	for i, filter := range filters {
		searches[i] = s.Traces.Search(client.Counting(filter, nil))
	}
	results, err := s.Search(ctx, searches...)
	for i, result := range results {
		counts[i] = int(result.Total())
	}
	return counts, err
}

// CountAmong counts, for those of some traces that have any, the spans that match a clause or all.
func (s *Space) CountAmong(ctx context.Context, ids []string, clause client.Object) (Counts, error) {
	const idsPerSearch = 10_000
	counts := Counts{}
	for chunk := range slices.Chunk(ids, idsPerSearch) {
		results, err := s.Search(ctx, s.Traces.Search(client.Counting(client.AllOf(client.Terms(TraceID, chunk...), clause), ByTrace(len(chunk)))))
		if err != nil {
			return nil, err
		}
		counts.Add(results...)
	}
	return counts, nil
}

// IDs lists the traces in order.
func (c Counts) IDs() []string { return slices.Sorted(maps.Keys(c)) }

// Groups yields the traces in groups of up to some documents, with their number. A larger trace is a group by itself.
func (c Counts) Groups(most int) iter.Seq2[[]string, int] {
	return func(yield func([]string, int) bool) {
		var group []string
		var documents int
		for _, id := range c.IDs() {
			if len(group) > 0 && documents+c[id] > most {
				if !yield(group, documents) {
					return
				}
				group, documents = nil, 0
			}
			group, documents = append(group, id), documents+c[id]
		}
		if len(group) > 0 {
			yield(group, documents)
		}
	}
}
