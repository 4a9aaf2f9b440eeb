package elastic

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	"spangraph/internal/query"
	"spangraph/internal/store"
)

// view is one call's access to one space. It remembers what it has learned for no longer than that
// call, since streams and fields appear at any time.
type view struct {
	*Store
	space        string
	traces, logs streams
	attributes   []query.Attribute // those that the call's queries read

	spanMapping, eventMapping remembered[*mapping]
}

// streams are the exact names of one signal's streams in a space. A wildcard would cross spaces.
type streams struct {
	names []string
	// optional ones count as absent when the credentials may not read them.
	optional bool
	// preference, unless empty, makes searches go to the same copy of each shard.
	preference string
}

func (s streams) ifPermitted() streams { return streams{names: s.names, optional: true} }

// absent reports whether the error only says that there is no such stream to read.
func (s streams) absent(err error) bool {
	return refusedWith(err, http.StatusNotFound) || s.optional && refusedWith(err, http.StatusForbidden)
}

func (s *Store) view(space string, attributes ...query.Attribute) (*view, error) {
	if err := store.CheckSpace(space); err != nil {
		return nil, err
	}
	v := &view{Store: s, space: space, attributes: attributes}
	for _, dataset := range s.config.Datasets {
		v.traces.names = append(v.traces.names, "traces-"+dataset+".otel-"+space)
		v.logs.names = append(v.logs.names, "logs-"+dataset+".otel-"+space)
	}
	return v, nil
}

// remembered keeps the first result that is no error.
type remembered[T any] struct {
	mutex sync.Mutex
	value T
	known bool
}

func (r *remembered[T]) get(find func() (T, error)) (T, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.known {
		return r.value, nil
	}
	var err error
	r.value, err = find()
	r.known = err == nil
	return r.value, err
}

func (r *remembered[T]) forget() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.known = false
}

// Spaces implements store.Reader.
func (s *Store) Spaces(ctx context.Context) ([]string, error) {
	return s.listStreams(ctx, func(dataset, space string) (string, bool) {
		return space, slices.Contains(s.config.Datasets, dataset) && store.CheckSpace(space) == nil
	})
}

// OtherDatasets lists the datasets that hold traces but are not read.
func (s *Store) OtherDatasets(ctx context.Context) ([]string, error) {
	return s.listStreams(ctx, func(dataset, _ string) (string, bool) {
		return dataset, !slices.Contains(s.config.Datasets, dataset)
	})
}

// listStreams gives, sorted, what pick takes from the names of the trace streams that may be read.
func (s *Store) listStreams(ctx context.Context, pick func(dataset, space string) (string, bool)) ([]string, error) {
	reply, err := call[struct {
		DataStreams []struct{ Name string } `json:"data_streams"`
	}](ctx, s.client, request{method: http.MethodGet, path: "/_resolve/index/traces-*.otel-*"}, nil)
	if err != nil {
		return nil, err
	}
	var picked []string
	for _, stream := range reply.DataStreams {
		dataset, space, _ := strings.Cut(strings.TrimPrefix(stream.Name, "traces-"), ".otel-")
		if name, ok := pick(dataset, space); ok {
			picked = append(picked, name)
		}
	}
	slices.Sort(picked)
	return slices.Compact(picked), nil
}
