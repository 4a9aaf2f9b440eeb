package indexer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
)

// SetSourceMode makes a space's streams keep "stored" or "synthetic" _source, which in a real cluster
// depends on its subscription. Call it before the first write.
func (x Indexer) SetSourceMode(ctx context.Context, space, mode string) error {
	return x.Set(ctx, space, "index.mapping.source.mode", mode, "traces", "logs")
}

// Set gives a space's streams of traces or logs an index setting. Call it before the first write.
func (x Indexer) Set(ctx context.Context, space, setting string, value any, signals ...string) error {
	for _, signal := range signals {
		stream := signal + "-" + cmp.Or(x.Dataset, "agent_builder") + ".otel-" + space
		reply, err := x.post(ctx, "/_index_template/_simulate_index/"+stream, nil)
		if err != nil {
			return err
		}
		var usual struct {
			Template struct{ Mappings, Settings object }
		}
		if err := json.Unmarshal(reply, &usual); err != nil {
			return fmt.Errorf("read the template of %s: %w", stream, err)
		}
		usual.Template.Settings[setting] = value
		template, err := json.Marshal(object{
			"index_patterns": []string{stream}, "data_stream": object{}, "priority": 500,
			"template": object{"mappings": usual.Template.Mappings, "settings": usual.Template.Settings},
		})
		if err != nil {
			return err
		}
		if _, err := x.post(ctx, "/_index_template/"+stream, template); err != nil {
			return err
		}
	}
	return nil
}
