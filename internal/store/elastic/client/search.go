package client

import (
	"context"
	"fmt"
	"net/http"
	"time"

	jsoniter "github.com/json-iterator/go"
)

// Search is one request in the Query DSL to each of some streams or indices. One that is absent has no documents.
type Search struct {
	Targets []string
	Body    Object
	// IfPermitted takes a target that the credentials may not read for absent.
	IfPermitted bool
	// Shard, unless nil, is the only one to search.
	Shard *int
	// Cached has the cluster cache a reply that has hits, as it does one without.
	Cached bool

	forUUID bool
}

// ForUUID gives the search that tells an index's UUID. With the privilege read alone, nothing names
// that but a shard's refusal, so it sorts by a field that does not exist. The cluster neither logs nor counts that.
func ForUUID(index string) Search {
	body := Object{"size": 0, "sort": "_spangraph_only_wants_the_index_uuid"}
	return Search{Targets: []string{index}, Body: body, IfPermitted: true, Shard: new(0), forUUID: true}
}

// Reply is one target's answer to a search.
type Reply struct {
	refusal
	Target          string
	TimedOut        bool                        `json:"timed_out"`
	TerminatedEarly bool                        `json:"terminated_early"`
	Shards          struct{ Total, Failed int } `json:"_shards"`
	Hits            struct {
		Total struct{ Value int64 }
		Hits  []Hit
	}
	Aggregations map[string]Aggregation
}

// Aggregation has a value, a count or buckets.
type Aggregation struct {
	Value    *float64
	Count    int64 `json:"doc_count"`
	Others   int64 `json:"sum_other_doc_count"`
	Buckets  []Bucket
	AfterKey Object       `json:"after_key"`
	Within   *Aggregation // the one that is named "within", below an aggregation without buckets
}

// Bucket is a group of documents, with the values of the aggregations within it.
type Bucket struct {
	Key    any
	Count  int64
	Values map[string]float64
}

// UnmarshalJSON takes any key that it does not know for the name of an aggregation.
func (b *Bucket) UnmarshalJSON(data []byte) error {
	reader := decoder.BorrowIterator(data)
	defer decoder.ReturnIterator(reader)
	reader.ReadObjectCB(func(reader *jsoniter.Iterator, key string) bool {
		switch {
		case key == "key":
			b.Key = Native(reader.Read())
		case key == "doc_count":
			b.Count = reader.ReadInt64()
		case reader.WhatIsNext() == jsoniter.ObjectValue:
			var inner struct{ Value float64 }
			if reader.ReadVal(&inner); b.Values == nil {
				b.Values = map[string]float64{}
			}
			b.Values[key] = inner.Value
		default:
			reader.Skip()
		}
		return true
	})
	return reader.Error
}

// Hit is a document.
type Hit struct {
	ID     string         `json:"_id"`
	Source map[string]any `json:"_source"`
	Sort   []any
}

// ByTime sorts in milliseconds, whether the field is a date or has nanoseconds.
var ByTime = Object{TimestampField: Object{"order": "asc", "numeric_type": "date", "unmapped_type": "date"}}

// Time is that of a hit whose search sorts first ByTime. Writers spell the timestamp in _source in three ways.
func (h Hit) Time() time.Time {
	millis, _ := Native(h.Sort[0]).(int64)
	return time.UnixMilli(millis).UTC()
}

// Result is the replies of those of a search's targets that have documents to give.
type Result struct {
	Replies   []Reply
	Forbidden bool   // some target was passed over
	UUID      string // for ForUUID, if the cluster named it
}

// Total adds up the documents that a search counted.
func (r Result) Total() (count int64) {
	for _, reply := range r.Replies {
		count += reply.Hits.Total.Value
	}
	return count
}

// Counting gives the body of a search that counts documents, with some aggregations or none.
func Counting(clause, aggregations Object) Object {
	body := Object{"size": 0, "track_total_hits": true, "query": clause}
	if len(aggregations) > 0 {
		body["aggs"] = aggregations
	}
	return body
}

// Search sends the searches in one request.
func (c *Client) Search(ctx context.Context, searches ...Search) ([]Result, error) {
	var lines []any
	for _, s := range searches {
		preference := c.preference
		if s.Shard != nil {
			preference = fmt.Sprintf("_shards:%d|%s", *s.Shard, preference)
		}
		for _, target := range s.Targets {
			header := Object{"index": target, "preference": preference}
			if s.Cached {
				header["request_cache"] = true
			}
			lines = append(lines, header, s.Body)
		}
	}
	results := make([]Result, len(searches))
	if len(lines) == 0 {
		return results, nil
	}
	type replies struct{ Responses []Reply }
	_, err := Call(ctx, c, Request{Method: http.MethodPost, Path: "/_msearch", Body: lines}, func(all *replies) error {
		if 2*len(all.Responses) != len(lines) {
			return ErrPartial
		}
		clear(results)
		rest := all.Responses
		for i, s := range searches {
			for _, target := range s.Targets {
				reply := rest[0]
				rest, reply.Target = rest[1:], target
				switch {
				case IsAbsent(&reply.refusal):
				case s.IfPermitted && IsForbidden(&reply.refusal):
					results[i].Forbidden = true
				case s.forUUID && IsInvalid(&reply.refusal):
					for _, root := range reply.Cause.Roots {
						results[i].UUID = root.IndexUUID
					}
				case reply.Status != http.StatusOK:
					return &reply.refusal
				case reply.TimedOut || reply.Shards.Failed > 0:
					return ErrPartial
				default:
					results[i].Replies = append(results[i].Replies, reply)
				}
			}
		}
		return nil
	})
	return results, err
}
