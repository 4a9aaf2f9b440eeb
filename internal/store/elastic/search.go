package elastic

import (
	"context"
	"net/http"
	"time"

	"spangraph/internal/trace"
)

// search is one Query DSL request to each of some streams.
type search struct {
	streams streams
	body    object
}

type searchReply struct {
	refusal
	TimedOut        bool                 `json:"timed_out"`
	TerminatedEarly bool                 `json:"terminated_early"`
	Shards          struct{ Failed int } `json:"_shards"`
	Hits            struct {
		Total struct{ Value int64 }
		Hits  []hit
	}
	Aggregations struct {
		Values struct{ Value int64 }
		Groups struct {
			Others  int64 `json:"sum_other_doc_count"`
			Buckets []struct {
				Key   any
				Count int64 `json:"doc_count"`
			}
		}
	}

	stream string
}

type hit struct {
	Source map[string]any `json:"_source"`
	Sort   []any
}

// multiSearch sends the searches in one request, and gives for each the replies of its streams that exist.
func (v *view) multiSearch(ctx context.Context, searches ...search) ([][]searchReply, error) {
	var lines []any
	for _, s := range searches {
		for _, stream := range s.streams.names {
			header := object{"index": stream}
			if s.streams.preference != "" {
				header["preference"] = s.streams.preference
			}
			lines = append(lines, header, s.body)
		}
	}
	type result struct{ Responses []searchReply }
	var replies [][]searchReply
	_, err := call(ctx, v.client, request{method: http.MethodPost, path: "/_msearch", body: lines}, func(all *result) error {
		if 2*len(all.Responses) != len(lines) {
			return errPartial
		}
		replies = make([][]searchReply, len(searches))
		rest := all.Responses
		for i, s := range searches {
			for _, stream := range s.streams.names {
				reply := rest[0]
				rest, reply.stream = rest[1:], stream
				switch {
				case s.streams.absent(&reply.refusal):
				case reply.Status != http.StatusOK:
					return &reply.refusal
				case reply.TimedOut || reply.Shards.Failed > 0:
					return errPartial
				default:
					replies[i] = append(replies[i], reply)
				}
			}
		}
		return nil
	})
	return replies, err
}

// groupsOf adds up, by their keys, the groups that the streams gave.
func groupsOf(replies []searchReply) map[string]int {
	groups := map[string]int{}
	for _, reply := range replies {
		for _, bucket := range reply.Aggregations.Groups.Buckets {
			groups[trace.AsText(bucket.Key)] += int(bucket.Count)
		}
	}
	return groups
}

// nth finds, in each stream, the n-th document that matches in order of start.
func nth(in streams, clause object, direction string, n int) search {
	return search{in, object{"query": clause, "sort": byStart(direction), "from": n - 1, "size": 1, "_source": false, "track_total_hits": false}}
}

func startsOf(replies []searchReply) (starts []time.Time) {
	for _, reply := range replies {
		for _, h := range reply.Hits.Hits {
			starts = append(starts, h.time())
		}
	}
	return starts
}

func counting(in streams, clause object) search {
	return search{in, object{"size": 0, "track_total_hits": true, "query": clause}}
}

func total(replies []searchReply) (count int64) {
	for _, reply := range replies {
		count += reply.Hits.Total.Value
	}
	return count
}
