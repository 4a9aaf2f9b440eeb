package follow

import (
	"context"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
)

// MaxUnseen is less than the minute for which Elasticsearch remembers a deleted document's version. After that, the document can come
// again with its old id and version, and only a look in between shows it.
const MaxUnseen = 40 * time.Second

// Perishable gives the hours that count as changed unless they are looked at within MaxUnseen: those without sequence numbers that can get new documents.
func (s State) Perishable() (hours []query.Hour) {
	for _, index := range s.Indices {
		if index.Shards == nil && !index.Settled {
			hours = slices.AppendSeq(hours, maps.Keys(index.Hours))
		}
	}
	return hours
}

// countWithoutSequence takes the sums of an index that has no sequence numbers. No sum of fields is sure to change when a document is replaced,
// so it also hashes ids. The cluster cannot cache that, and so a poll does it only for the hours that have changed.
func (st *step) countWithoutSequence(ctx context.Context, name string, index *Index, replaced bool) error {
	signal := st.Traces
	if index.OfLogs {
		signal = st.Logs
	}
	m, err := st.Mapping(ctx, signal)
	if err != nil {
		return err
	}
	hours, err := st.sumFields(ctx, name, index, m)
	if err != nil {
		return err
	}
	var due []query.Hour
	reach := index.hashedFor(st.reach)
	for hour, sum := range hours {
		if sum.IDs = index.Hours[hour].IDs; replaced || sum != index.Hours[hour] || reach.Contains(hour.Range().From) {
			due = append(due, hour)
		} else {
			hours[hour] = sum
		}
	}
	index.Hours = hours
	return st.hashIDs(ctx, name, index, m, query.RangesOf(due))
}

// hashedFor gives the whole hours whose ids are hashed even if their sums are as they were.
func (index *Index) hashedFor(reach query.Range) query.Range {
	if reach.Empty() {
		return reach
	} else if !index.Settled { // a new document of any time can join a trace
		return query.AllTime
	}
	return query.HourOf(reach.From).Range().Hull(reach.LastHour().Range())
}

// sumFields adds up what an update is sure to change, and another span is likely to.
func (st *step) sumFields(ctx context.Context, name string, index *Index, m *stream.Mapping) (Hours, error) {
	sums := client.Object{"version": over("sum", "_version")}
	for _, field := range m.Fields {
		if key, _ := stream.KeyOf(field); (field == stream.Duration || st.Dialects.Affects(key)) && m.Only(field, stream.IntegerTypes) {
			sums[hex.EncodeToString([]byte(field))] = over("sum", field) // a name may not hold every character
		}
	}
	results, err := st.Search(ctx, st.search(index, name, nil, client.Counting(client.AllOf(), byHour(sums))))
	if client.IsInvalid(err) { // nor need it have versions
		delete(sums, "version")
		results, err = st.Search(ctx, st.search(index, name, nil, client.Counting(client.AllOf(), byHour(sums))))
	}
	if err != nil {
		return nil, err
	}
	return hoursIn(results[0], 0), nil
}

// hashIDs sets the IDs of the index's hours within some time.
func (st *step) hashIDs(ctx context.Context, name string, index *Index, m *stream.Mapping, due query.Ranges) error {
	for len(due) > 0 && !m.Empty() { // a result may be cut short
		documents := client.AllOf(client.Terms("_index", name), client.During(due.AtMost(client.MaxRanges)...), st.followed(index))
		t, err := st.Run(ctx, client.From(m.Streams, documents, "_id").
			// ES|QL reads no hexadecimal numbers. Two documents agree in these digits about once in a thousand million times.
			Pipe(`EVAL hash = TO_LONG(REPLACE(LEFT(SHA256(_id), 16), "[a-f]", "0")) %% 2147483647`).
			Pipe("STATS ids = SUM(hash), documents = COUNT(*) BY hour = %s / %d", client.StartMillis, millisPerHour).
			Pipe("SORT hour"))
		if err != nil || t.Rows == 0 {
			return err
		}
		var hour query.Hour
		for row := range t.Rows {
			hour = query.Hour(t.Long("hour", row))
			sum := index.Hours[hour]
			// A document that has come since the sums must not pass for a replacement.
			sum.IDs, sum.Count = t.Long("ids", row), max(sum.Count, t.Long("documents", row))
			index.Hours[hour] = sum
		}
		due = due.Within(query.Range{From: hour.Range().To, To: due.Hull().To})
	}
	return nil
}
