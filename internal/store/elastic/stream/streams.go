// Package stream knows the data streams of the OpenTelemetry mapping: their names, their fields and their documents.
package stream

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	"spangraph/internal/store"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Cluster is what all spaces share.
type Cluster struct {
	*client.Client
	Datasets []string
	Dialects *dialect.Set
	// Named are the attributes, or patterns of them, that are looked for even where no mapping lists them.
	Named []string
}

// Space is one piece of work's access to one space. It remembers mappings for no longer than that,
// since streams and fields appear at any time.
type Space struct {
	*Cluster
	ID           string
	Traces, Logs Signal
}

// Signal is the streams of spans, or those of events and log records.
type Signal struct {
	// Names are exact, since a wildcard would cross spaces.
	Names []string
	// Optional streams count as absent when the credentials may not read them. Elastic's own role leaves out the logs.
	Optional bool

	mapping *remembered
}

type remembered struct {
	mutex   sync.Mutex
	mapping *Mapping
}

// Space takes an id that was checked.
func (c *Cluster) Space(id string) *Space {
	s := &Space{Cluster: c, ID: id, Traces: Signal{mapping: new(remembered)}, Logs: Signal{Optional: true, mapping: new(remembered)}}
	for _, dataset := range c.Datasets {
		s.Traces.Names = append(s.Traces.Names, "traces-"+dataset+".otel-"+id)
		s.Logs.Names = append(s.Logs.Names, "logs-"+dataset+".otel-"+id)
	}
	return s
}

// Search gives a search of all the signal's streams.
func (s Signal) Search(body client.Object) client.Search {
	return client.Search{Targets: s.Names, Body: body, IfPermitted: s.Optional}
}

// LogsForbidden is the warning for a space whose logs the credentials may not read.
var LogsForbidden = trace.Warning{
	Code: trace.WarnUnreadableEvents,
	Message: "This server may not read the space's logs stream, so span events and log records are missing: " +
		"exceptions, and the messages and users that some emitters put there. Grant it read on logs-*.otel-*.",
}

type resolved struct {
	Indices     []struct{ Name string }
	Aliases     []struct{ Indices []string }
	DataStreams []struct {
		Name    string
		Indices []string `json:"backing_indices"`
	} `json:"data_streams"`
}

func (c *Cluster) resolve(ctx context.Context, expression string) (*resolved, error) {
	return client.Call(ctx, c.Client, client.Request{Method: http.MethodGet, Path: "/_resolve/index/" + expression}, func(reply *resolved) error {
		if reply.DataStreams == nil { // not Elasticsearch's reply
			return client.ErrPartial
		}
		return nil
	})
}

// BackingIndices lists a stream's indices, the one that takes new documents last. One that is absent has none.
func (c *Cluster) BackingIndices(ctx context.Context, stream string) (indices []string, err error) {
	reply, err := c.resolve(ctx, stream)
	if client.IsAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, index := range reply.Indices {
		indices = append(indices, index.Name)
	}
	for _, alias := range reply.Aliases {
		indices = append(indices, alias.Indices...)
	}
	for _, stream := range reply.DataStreams {
		indices = append(indices, stream.Indices...)
	}
	return indices, nil
}

// Spaces lists, sorted, the spaces that have a stream of traces.
func (c *Cluster) Spaces(ctx context.Context) (spaces []string, err error) {
	err = c.eachStream(ctx, "traces-*.otel-*", func(_, dataset, space string) {
		if c.reads(dataset) && store.CheckSpace(space) == nil {
			spaces = append(spaces, space)
		}
	})
	slices.Sort(spaces)
	return slices.Compact(spaces), err
}

const otelSuffix = ".otel"

func (c *Cluster) reads(dataset string) bool {
	name, isOtel := strings.CutSuffix(dataset, otelSuffix)
	return isOtel && slices.Contains(c.Datasets, name)
}

// UnreadStreams lists the streams of traces in other datasets or other mappings.
func (c *Cluster) UnreadStreams(ctx context.Context) (unread []store.UnreadStream, err error) {
	err = c.eachStream(ctx, "traces-*", func(name, dataset, space string) {
		advice := "The mappings of classic APM and ECS are not supported. Send the spans through a Collector whose Elasticsearch exporter " +
			"has the mapping mode otel, and pass --dataset generic."
		if flag, isOtel := strings.CutSuffix(dataset, otelSuffix); isOtel {
			advice = "Pass --dataset " + flag + "."
		}
		if !c.reads(dataset) {
			unread = append(unread, store.UnreadStream{Name: name, Space: space, Advice: advice})
		}
	})
	return unread, err
}

// eachStream visits the streams of traces that match and that the credentials may read.
func (c *Cluster) eachStream(ctx context.Context, pattern string, visit func(name, dataset, space string)) error {
	reply, err := c.resolve(ctx, pattern)
	if err != nil {
		return err
	}
	for _, stream := range reply.DataStreams {
		rest := strings.TrimPrefix(stream.Name, "traces-")
		dataset, space, isOtel := strings.Cut(rest, otelSuffix+"-")
		if dataset += otelSuffix; !isOtel {
			dataset, space, _ = strings.Cut(rest, "-")
		}
		visit(stream.Name, dataset, space)
	}
	return nil
}
