package follow

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
)

const sequenceField = "_seq_no"

func over(function, field string) client.Object {
	return client.Object{function: client.Object{"field": field}}
}

func byHour(sums client.Object) client.Object {
	histogram := client.Object{"field": client.TimestampField, "fixed_interval": "1h", "min_doc_count": 1}
	return client.Object{"hours": client.Object{"date_histogram": histogram, "aggs": sums}}
}

// bySequence sums the hours of some of a shard's documents, and finds the last.
func (st *step) bySequence(index *Index, name string, shard int, among, aggregations client.Object) client.Search {
	sums := byHour(client.Object{"sequence": over("sum", sequenceField)})
	maps.Copy(sums, aggregations)
	return withLast(st.search(index, name, &shard, client.Counting(among, sums)))
}

func withLast(s client.Search) client.Search {
	s.Body["size"], s.Body["_source"], s.Cached = 1, false, true
	s.Body["sort"] = client.Object{sequenceField: client.Object{"order": "desc", "unmapped_type": "long"}}
	return s
}

// atMark finds the document that now has a mark's sequence number.
func atMark(name string, shard int, mark Mark) client.Search {
	body := client.Counting(client.Object{"term": client.Object{sequenceField: mark.Sequence}}, nil)
	return withLast(client.Search{Targets: []string{name}, Body: body, IfPermitted: true, Shard: &shard})
}

// past moves a mark past the documents that were found above it.
func (m Mark) past(above client.Result) Mark {
	m.Count += above.Total()
	for _, reply := range above.Replies {
		for _, hit := range reply.Hits.Hits {
			m.Sequence, _ = client.Native(hit.Sort[0]).(int64)
			m.ID = hit.ID
		}
	}
	return m
}

func idIn(result client.Result) string { return Mark{}.past(result).ID }

// hoursIn gives each of a shard's sums a weight of its own. Else a document could leave one shard and another come with the same number.
func hoursIn(result client.Result, shard int) Hours {
	hours, weightOf := Hours{}, func(sum string) int64 { return int64(xxhash.Sum64String(strconv.Itoa(shard)+sum) | 1) }
	for _, reply := range result.Replies {
		for _, bucket := range reply.Aggregations["hours"].Buckets {
			millis, _ := bucket.Key.(int64)
			hour := query.HourOf(time.UnixMilli(millis))
			sum := Sum{Count: hours[hour].Count + bucket.Count, Total: hours[hour].Total + weightOf("count")*bucket.Count}
			for name, value := range bucket.Values {
				sum.Total += weightOf(name) * int64(value)
			}
			hours[hour] = sum
		}
	}
	return hours
}

// countAgain takes the sums of an index anew.
func (st *step) countAgain(ctx context.Context, name string, old *Index) error {
	index, before := st.next.Indices[name], cmp.Or(old, new(Index))
	results, err := st.Search(ctx, client.ForUUID(name), st.search(index, name, nil, client.Counting(client.AnyOf(), nil)))
	if err != nil {
		return err
	}
	index.UUID = results[0].UUID
	replaced := old != nil && old.UUID != index.UUID
	if old == nil || replaced || old.Shards != nil {
		var shards int
		for _, reply := range results[1].Replies {
			shards = reply.Shards.Total
		}
		restored, err := st.countBySequence(ctx, name, index, shards)
		if err != nil {
			return err
		}
		replaced = replaced || restored
	}
	if index.Shards == nil {
		if err := st.countWithoutSequence(ctx, name, index, replaced); err != nil {
			return err
		}
	}
	if added := total(index.Hours); len(before.Hours) == 0 && st.begun && 0 < added && added <= maxTailTraces {
		return st.takeNew(ctx, name, index)
	}
	st.compare(before.Hours, index.Hours, replaced)
	return nil
}

func total(hours Hours) (documents int64) {
	for _, sum := range hours {
		documents += sum.Count
	}
	return documents
}

// takeNew names the traces of an index that had no documents before.
func (st *step) takeNew(ctx context.Context, name string, index *Index) error {
	concerned := stream.NewConcerned()
	search := st.search(index, name, nil, client.Object{"query": client.AllOf()})
	err := st.ListConcerned(ctx, stream.Signal{Names: search.Targets, Optional: index.OfLogs}, search.Body["query"].(client.Object), concerned)
	if st.change.add(concerned); !index.OfLogs {
		st.change.Grown = slices.AppendSeq(st.change.Grown, maps.Keys(index.Hours))
	}
	return err
}

// countBySequence leaves an index that has no sequence numbers without marks. It reports whether a shard may have been
// set back to a snapshot, since equal sums then prove nothing.
func (st *step) countBySequence(ctx context.Context, name string, index *Index, shards int) (restored bool, err error) {
	var searches []client.Search
	for shard := range shards {
		searches = append(searches, st.bySequence(index, name, shard, client.AllOf(), nil))
	}
	old := index.Shards[:min(shards, len(index.Shards))]
	for shard, mark := range old {
		searches = append(searches, atMark(name, shard, mark))
	}
	results, err := st.Search(ctx, searches...)
	if index.Shards = nil; client.IsInvalid(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	marks, hours := make([]Mark, shards), Hours{}
	for shard, result := range results[:shards] {
		marks[shard], hours = Mark{Sequence: -1}.past(result), hours.plus(hoursIn(result, shard), 1)
		if result.Total() > 0 && marks[shard].Sequence < 0 {
			return false, nil
		}
	}
	for shard, mark := range old {
		id := idIn(results[shards+shard])
		restored = restored || marks[shard].Sequence < mark.Sequence || id != "" && id != mark.ID
	}
	index.Shards, index.Hours = marks, hours
	return restored, nil
}
