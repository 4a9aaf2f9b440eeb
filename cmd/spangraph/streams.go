package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"spangraph/internal/store"
)

// maxStreamsShown keeps the first screen short on a cluster with many.
const maxStreamsShown = 3

// describeStreams explains the commonest cause of an empty API: traces that lie in streams which are not read.
func describeStreams(ctx context.Context, source store.Store) (lines []string, err error) {
	finder, ok := source.(store.StreamFinder)
	if !ok {
		return nil, nil
	}
	spaces, err := source.Spaces(ctx)
	if err != nil {
		return nil, err
	} else if len(spaces) == 0 {
		lines = append(lines, "Found no stream to read. Their names are traces-DATASET.otel-SPACE, and the credentials need read and view_index_metadata on them.")
	}
	unread, err := finder.UnreadStreams(ctx)
	names := map[string][]string{}
	for _, stream := range unread {
		names[stream.Advice] = append(names[stream.Advice], stream.Name)
	}
	for _, advice := range slices.Sorted(maps.Keys(names)) {
		found := names[advice]
		if more := len(found) - maxStreamsShown; more > 0 {
			found = append(found[:maxStreamsShown], fmt.Sprint(more, " more"))
		}
		lines = append(lines, fmt.Sprintf("Found, but not read: %s. %s", strings.Join(found, ", "), advice))
	}
	return lines, err
}

func logStreams(ctx context.Context, source store.Store, logger *slog.Logger) {
	lines, err := describeStreams(ctx, source)
	for _, line := range lines {
		logger.Info(line)
	}
	if err != nil && ctx.Err() == nil {
		logger.Warn("Elasticsearch does not answer; queries fail until it does", "error", err.Error())
	}
}
