package main

import (
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"spangraph/auth"
	"spangraph/graph"
	"spangraph/internal/otlp"
	"spangraph/internal/server"
	"spangraph/internal/trace"
)

// serverFlags are those that dev and serve share.
type serverFlags struct {
	Listen        string        `default:"127.0.0.1:8080" help:"The address for GraphQL, the pages and the health checks."`
	MetricsListen string        `placeholder:"ADDRESS" help:"Serve Prometheus metrics at /metrics on this address, with no token."`
	MetricsSpace  []string      `placeholder:"ID" help:"Also give calls, errors, tokens, cost and latency of this space there, or of all with '*'. Repeats."`
	CORSOrigin    []string      `name:"cors-origin" placeholder:"ORIGIN" help:"Let the pages of this origin call the API, such as https://app.example.com. Repeats."`
	OpenAttribute []string      `placeholder:"PATTERN" help:"Treat attributes of unknown meaning that match, such as 'app.*', as neither content nor identity. Repeats."`
	DrainTimeout  time.Duration `default:"25s" help:"How long running requests may take to finish after SIGTERM."`
	LogLevel      slog.Level    `default:"info" help:"debug, info, warn or error. Audit lines are always written."`
	LogFormat     string        `default:"text" enum:"text,json" help:"text or json. The log goes to standard error."`

	storeFlags
	claimFlags     `group:"Tokens"`
	limitFlags     `group:"Limits"`
	otlpLimitFlags `group:"Limits"`
}

type limitFlags struct {
	MaxRequestBytes  int64         `default:"1048576" help:"The size of a GraphQL request."`
	Timeout          time.Duration `default:"30s" help:"The time that a query may run."`
	Rate             float64       `default:"100" help:"GraphQL requests a second, per subject."`
	RateBurst        int           `default:"200" help:"The requests that a subject may send at once."`
	MaxSubscriptions int           `default:"100" help:"Open subscriptions, per subject."`
	MaxDepth         int           `default:"${depth}" help:"How deep a query's fields may nest."`
	MaxFields        int           `default:"${fields}" help:"The selections in a query, with its fragments written out."`
	MaxCost          int           `default:"${cost}" help:"A query's cost, as extensions.cost reports it."`
	MaxObjects       int           `default:"${objects}" help:"The objects in a response."`
	MaxResponseBytes int           `default:"${responseBytes}" help:"The size of a response."`
	MaxPageSize      int           `default:"${pageSize}" help:"The traces, conversations, agents, tools or users in a page."`
	MaxLargePageSize int           `default:"${largePageSize}" help:"The spans or metric groups in a page."`
	MaxMetricRows    int           `default:"${metricRows}" help:"The rows of an aggregate: its groups times its buckets."`
}

func (f limitFlags) serverLimits() server.Limits {
	return server.Limits{
		RequestBytes: f.MaxRequestBytes, Timeout: f.Timeout,
		Rate: f.Rate, Burst: f.RateBurst, Subscriptions: f.MaxSubscriptions,
		Query: graph.Limits{
			Depth: f.MaxDepth, Fields: f.MaxFields, Cost: f.MaxCost, Objects: f.MaxObjects, ResponseBytes: f.MaxResponseBytes,
			PageSize: f.MaxPageSize, LargePageSize: f.MaxLargePageSize, MetricRows: f.MaxMetricRows,
		},
	}
}

// defaults are those that other packages define.
func defaults() kong.Vars {
	query, vars := graph.DefaultLimits, kong.Vars{"audience": auth.DefaultAudience}
	for name, value := range map[string]int{
		"maxSpans": trace.MaxSpans, "otlpBytes": otlp.DefaultMaxBytes, "otlpDepth": otlp.DefaultMaxDepth,
		"depth": query.Depth, "fields": query.Fields, "cost": query.Cost, "objects": query.Objects, "responseBytes": query.ResponseBytes,
		"pageSize": query.PageSize, "largePageSize": query.LargePageSize, "metricRows": query.MetricRows,
	} {
		vars[name] = strconv.Itoa(value)
	}
	return vars
}

type otlpLimitFlags struct {
	MaxOTLPBytes int64 `name:"max-otlp-bytes" default:"${otlpBytes}" help:"The size of an OTLP request or document, after decompression."`
	MaxOTLPDepth int   `name:"max-otlp-depth" default:"${otlpDepth}" help:"How deep lists and maps may nest in an attribute's value."`
}

func (f otlpLimitFlags) otlpLimits() otlp.Limits {
	return otlp.Limits{MaxBytes: f.MaxOTLPBytes, MaxDepth: f.MaxOTLPDepth}
}

// checkLimits refuses a limit of zero, which some would read as "none" and others as "nothing".
func checkLimits(command *kong.Context) error {
	for _, flag := range command.Flags() {
		if flag.Group != nil && flag.Group.Key == "Limits" && flag.Target.Convert(reflect.TypeFor[float64]()).Float() <= 0 {
			return fmt.Errorf("--%s must be above zero", flag.Name)
		}
	}
	return nil
}

// typed tells a flag on the command line from a variable, which may be set for the sake of another command.
func typed(command *kong.Context, name string) bool {
	return slices.ContainsFunc(command.Path, func(step *kong.Path) bool { return step.Flag != nil && step.Flag.Name == name })
}

func (f *serverFlags) logger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
