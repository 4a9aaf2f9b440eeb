// Package figures gives Prometheus what agents did in the last hour and the last day.
//
// The metrics are gauges over windows, not counters: spans arrive late, are sent twice and are deleted,
// and only figures that are worked out anew stay equal to the API's, on every replica.
package figures

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"spangraph/internal/access"
	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// The bounds on labels. What is past them is added up under Other.
const (
	maxSpaces     = 100
	maxGroups     = 50 // of one space, family and window
	maxLabelBytes = 100
	Other         = "(other)"
)

const (
	// freshFor spares the store when many scrape, since the port takes no token.
	freshFor = 5 * time.Second
	timeout  = 9 * time.Second // within Prometheus's default
)

var windows = map[string]time.Duration{"1h": time.Hour, "24h": 24 * time.Hour}

var latency = query.Series{Number: query.Duration, Percentiles: true}

// family is the metrics of one aggregate.
type family struct {
	query.Aggregate
	labels []string // one for each field
	prefix string
	what   string
}

func grouped(fields ...query.Field) query.Grouping { return query.Grouping{Fields: fields} }

var (
	timed    = query.Measures{Series: []query.Series{latency}}
	families = []family{
		{
			query.Aggregate{Subject: query.Spans, Filter: query.Is(query.Kind, trace.KindModel, trace.KindEmbedding), GroupBy: grouped(query.Agent, query.ModelFamily), Measures: timed},
			[]string{"agent", "model"}, "model_call", "calls to models",
		},
		{
			query.Aggregate{Subject: query.Spans, Filter: query.Is(query.Kind, trace.KindTool), GroupBy: grouped(query.Agent, query.Tool), Measures: timed},
			[]string{"agent", "tool"}, "tool_call", "tool calls",
		},
		{
			query.Aggregate{
				Subject: query.Traces, Filter: query.HasSpan{Filter: query.Not{Filter: query.Is(query.Kind, trace.KindOther)}}, GroupBy: grouped(query.Agent), Measures: timed,
			},
			[]string{"agent"}, "trace", "traces with an AI span",
		},
		{ // of all spans, since some emitters put usage on an agent's
			Aggregate: query.Aggregate{Subject: query.Spans, GroupBy: grouped(query.Agent, query.ModelFamily), Measures: query.Measures{Usage: true, Cost: true}},
			labels:    []string{"agent", "model"},
		},
	}
)

// Collector is a prometheus.Collector for the spaces that a reader may see.
type Collector struct {
	Reader *access.Reader
	Logger *slog.Logger

	mutex    sync.Mutex
	metrics  []prometheus.Metric
	gathered time.Time
}

// Describe names nothing, which makes it an unchecked collector.
func (*Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if time.Since(c.gathered) > freshFor {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		metrics, err := c.gather(ctx, time.Now())
		up := 1.0
		if err != nil { // figures that are partly missing would look sure
			c.Logger.Warn("the figures for Prometheus could not be worked out", "error", err.Error())
			metrics, up = nil, 0
		}
		metrics = append(metrics, gauge("figures_up", "1 if the figures of agents could be worked out.", up, nil))
		c.metrics, c.gathered = metrics, time.Now()
	}
	for _, metric := range c.metrics {
		out <- metric
	}
}

func (c *Collector) gather(ctx context.Context, now time.Time) (metrics []prometheus.Metric, err error) {
	spaces, err := c.Reader.Spaces(ctx)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(spaces) && i <= maxSpaces; i++ {
		label, some := spaces[i], spaces[i:i+1]
		if i == maxSpaces {
			label, some = Other, spaces[i:]
		}
		for window, length := range windows {
			aggregates := make([]query.Aggregate, len(families))
			for j, f := range families {
				aggregates[j] = f.Aggregate
				aggregates[j].Spaces, aggregates[j].Range = some, query.Between(now.Add(-length).UnixMilli(), now.UnixMilli()+1)
			}
			cells, err := c.Reader.Aggregate(ctx, aggregates)
			if err != nil {
				return nil, err
			}
			for j, f := range families {
				metrics = append(metrics, f.metrics(cells[j], prometheus.Labels{"space": label, "window": window})...)
			}
		}
	}
	return metrics, nil
}

func (f family) metrics(cells query.Cells, shared prometheus.Labels) (metrics []prometheus.Metric) {
	for _, cell := range f.bounded(cells) {
		add := func(name, help string, value float64, more ...string) {
			labels := maps.Clone(shared)
			for i, value := range cell.Group.Values() {
				labels[f.labels[i]] = value
			}
			if len(more) > 0 {
				labels[more[0]] = more[1]
			}
			metrics = append(metrics, gauge(name, help, value, labels))
		}
		if f.prefix != "" {
			add(f.prefix+"s", "The "+f.what+" that started in the window.", float64(cell.Count))
			add(f.prefix+"_errors", "The "+f.what+" that failed.", float64(cell.Errors))
			for name, p := range map[string]float64{"50": 50, "95": 95} {
				add(f.prefix+"_duration_seconds", "How long the "+f.what+" took.", cell.Series[0].Percentile(p)/1000, "percentile", name)
			}
			continue
		}
		for name, count := range map[string]int64{"input": cell.Usage.Input, "output": cell.Usage.Output} {
			add("tokens", "Tokens in the window. Input includes those from a cache.", float64(count), "type", name)
		}
		add("cache_read_tokens", "The input tokens that were read from a cache.", float64(cell.Usage.CacheRead))
		add("unknown_usage_calls", "Calls whose tokens are not known, and so not counted.", float64(cell.Usage.UnknownCalls))
		add("unpriced_calls", "Calls whose cost is not known, and so not counted.", float64(cell.Cost.UnpricedCalls))
		if usd, known := cell.Cost.USD(); known {
			add("cost_usd", "The known cost in the window.", query.Round(usd))
		}
	}
	return metrics
}

// bounded keeps the groups with the most cost, failures and rows, in that order.
func (f family) bounded(cells query.Cells) query.Cells {
	cells = slices.DeleteFunc(cells, func(cell query.Cell) bool {
		return f.prefix == "" && cell.Usage == trace.Usage{} && cell.Cost == trace.Cost{}
	})
	for i, cell := range cells {
		values := cell.Group.Values()
		for j, value := range values {
			values[j] = strings.ToValidUTF8(value[:min(len(value), maxLabelBytes)], "")
		}
		cells[i].Group = query.GroupOf(values...)
	}
	cells = cells.Compact()
	slices.SortFunc(cells, func(a, b query.Cell) int {
		aUSD, _ := a.Cost.USD()
		bUSD, _ := b.Cost.USD()
		return cmp.Or(cmp.Compare(bUSD, aUSD), cmp.Compare(b.Errors, a.Errors), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Group, b.Group))
	})
	for i := maxGroups; i < len(cells); i++ {
		cells[i].Group = query.GroupOf(slices.Repeat([]string{Other}, len(f.labels))...)
	}
	return cells.Compact()
}

func gauge(name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc("spangraph_"+name, help, nil, labels), prometheus.GaugeValue, value)
}
