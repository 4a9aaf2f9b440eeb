package follow

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

const sequenceField = "_seq_no"

func over(function, field string) client.Object {
	return client.Object{function: client.Object{"field": field}}
}

func byHour(sums client.Object) client.Object {
	histogram := client.Object{"field": client.TimestampField, "fixed_interval": "1h", "min_doc_count": 1}
	return client.Object{"hours": client.Object{"date_histogram": histogram, "aggs": sums}}
}

func bySequence() client.Object {
	aggregations := byHour(client.Object{"sequence": over("sum", sequenceField)})
	aggregations["last"] = over("max", sequenceField)
	return aggregations
}

func hoursIn(result client.Result) Hours {
	hours := Hours{}
	for _, reply := range result.Replies {
		for _, bucket := range reply.Aggregations["hours"].Buckets {
			millis, _ := bucket.Key.(int64)
			hour := query.HourOf(time.UnixMilli(millis))
			sum := Sum{Count: hours[hour].Count + bucket.Count, Total: hours[hour].Total}
			for _, name := range slices.Sorted(maps.Keys(bucket.Values)) {
				sum.Total += bucket.Values[name]
			}
			hours[hour] = sum
		}
	}
	return hours
}

func lastSequenceIn(result client.Result, otherwise int64) int64 {
	for _, reply := range result.Replies {
		if last := reply.Aggregations["last"].Value; last != nil {
			return int64(*last)
		}
	}
	return otherwise
}

// filter names the id too, since each shard has a document with the same sequence number.
func (d Document) filter() client.Object {
	sequence := client.Object{"term": client.Object{sequenceField: d.Sequence}}
	if d.ID == "" {
		return sequence
	}
	return client.AllOf(sequence, client.Terms("_id", d.ID))
}

func firstSearch(name string, among client.Object) client.Search {
	body := client.Object{
		"size": 1, "query": among, "_source": false, "track_total_hits": false, "sort": client.Object{sequenceField: client.Object{"unmapped_type": "long"}},
	}
	return client.Search{Targets: []string{name}, Body: body, IfPermitted: true}
}

func firstIn(result client.Result) (first Document, shards int) {
	for _, reply := range result.Replies {
		for _, hit := range reply.Hits.Hits {
			sequence, _ := trace.AsNumber(client.Native(hit.Sort[0]))
			first = Document{int64(sequence), hit.ID}
		}
		shards = reply.Shards.Total
	}
	return first, shards
}

// countAgain takes the sums of some indices anew.
func (st *step) countAgain(ctx context.Context, names []string, old map[string]*Index) error {
	for _, name := range names {
		index, before := st.next.Indices[name], cmp.Or(old[name], new(Index))
		var err error
		var sequenced bool
		if old[name] == nil || before.Shards != nil {
			sequenced, err = st.countBySequence(ctx, name, index)
		}
		if err == nil && !sequenced {
			err = st.countByOtherFields(ctx, name, index)
		}
		if err != nil {
			return err
		}
		if added := total(index.Hours); len(before.Hours) == 0 && st.begun && 0 < added && added <= maxTailTraces {
			if err := st.takeNew(ctx, name, index); err != nil {
				return err
			}
			continue
		}
		// The first document can also have been deleted, and then a later one is first.
		replaced := before.First.ID != index.First.ID && index.First.Sequence <= before.First.Sequence
		st.compare(before.Hours, index.Hours, replaced)
	}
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

func (st *step) countBySequence(ctx context.Context, name string, index *Index) (sequenced bool, err error) {
	results, err := st.Search(ctx, firstSearch(name, client.AllOf()))
	if err == nil {
		var shards int
		index.First, shards = firstIn(results[0])
		searches := make([]client.Search, shards)
		for shard := range searches {
			searches[shard] = st.search(index, name, &shard, client.Counting(client.AllOf(), bySequence()))
		}
		results, err = st.Search(ctx, searches...)
	}
	if client.IsInvalid(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	index.Shards, index.Hours = make([]Mark, len(results)), nil
	for shard, result := range results {
		index.Shards[shard], index.Hours = Mark{Sequence: lastSequenceIn(result, -1), Count: result.Total()}, index.Hours.plus(hoursIn(result), 1)
		if result.Total() > 0 && index.Shards[shard].Sequence < 0 {
			return false, nil
		}
	}
	return true, nil
}

// countByOtherFields adds up what an update or a new document is sure, or else likely, to change.
func (st *step) countByOtherFields(ctx context.Context, name string, index *Index) error {
	signal := st.Traces
	if index.OfLogs {
		signal = st.Logs
	}
	m, err := st.Mapping(ctx, signal)
	if err != nil {
		return err
	}
	sums := client.Object{"version": over("sum", "_version")}
	users, _ := st.Dialects.Sources(dialect.UserID, dialect.UserHash)
	for i, field := range m.Fields {
		switch key, _ := stream.KeyOf(field); {
		case (field == stream.Duration || st.Dialects.Affects(key)) && m.Only(field, stream.IntegerTypes):
			sums["sum"+strconv.Itoa(i)] = over("sum", field)
		case slices.Contains(users, key) && m.Only(field, stream.KeywordTypes):
			sums["users"+strconv.Itoa(i)] = over("value_count", field)
		}
	}
	results, err := st.Search(ctx, st.search(index, name, nil, client.Counting(client.AllOf(), byHour(sums))))
	if client.IsInvalid(err) { // nor need it have versions
		delete(sums, "version")
		results, err = st.Search(ctx, st.search(index, name, nil, client.Counting(client.AllOf(), byHour(sums))))
	}
	if err == nil {
		index.First, index.Shards, index.Hours = Document{}, nil, hoursIn(results[0])
	}
	return err
}
