package export

import (
	"context"
	"math"
	"strings"

	"spangraph/internal/access"
	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// layout is the columns of spans or traces, and the listing that they are read from.
type layout struct {
	listing query.Listing
	columns []column
	readers []func(*query.Block) values
}

func rowTable(r Request) ([]column, filler) {
	l := &layout{listing: query.Listing{Subject: query.Traces, Space: r.Space, Range: r.Range, Filter: r.Filter, Attributes: r.Attributes}}
	l.field("trace_id", query.TraceID)
	if r.Of == Spans {
		l.listing.Subject = query.Spans
		l.add("span_id", text, func(b *query.Block) values { return values{texts: b.SpanIDs} })
		l.add("parent_span_id", text, func(b *query.Block) values { return values{texts: b.ParentIDs} })
	}
	l.number("start_time", timestamp, query.Start)
	l.number("duration_ms", decimal, query.Duration)
	l.field("name", query.Name)
	l.field("status", query.Status)
	l.field("service", query.Service)
	if r.Of == Spans {
		l.field("kind", query.Kind)
		l.field("error_type", query.ErrorType)
		l.field("model", query.Model)
		l.field("model_family", query.ModelFamily)
		l.field("provider", query.Provider)
		l.field("tool", query.Tool)
	} else {
		l.number("model_calls", integer, query.ModelCalls)
		l.number("tool_calls", integer, query.ToolCalls)
		l.number("errors", integer, query.ErrorCount)
	}
	l.field("agent", query.Agent)
	l.field("user_key", query.User)
	l.field("conversation_id", query.Conversation)
	l.figures()
	for i, attribute := range r.Attributes {
		l.add(NameOf(attribute), text, func(b *query.Block) values { return attributeTexts(b.Attributes[i]) })
	}
	return l.columns, l.fill
}

// NameOf gives the name of an attribute's column.
func NameOf(attribute query.Attribute) string {
	if attribute.On == query.Own {
		return "attribute." + attribute.Key
	}
	return strings.ToLower(string(attribute.On)) + "." + attribute.Key
}

func (l *layout) fill(ctx context.Context, reader *access.Reader, write func(int, []values) error) error {
	return reader.List(ctx, l.listing, func(b *query.Block) error {
		columns := make([]values, len(l.readers))
		for i, read := range l.readers {
			columns[i] = read(b)
		}
		return write(b.Rows, columns)
	})
}

func (l *layout) add(name string, of columnType, read func(*query.Block) values) {
	l.columns, l.readers = append(l.columns, column{name, of}), append(l.readers, read)
}

func (l *layout) field(name string, field query.Field) {
	place := len(l.listing.Fields)
	l.listing.Fields = append(l.listing.Fields, field)
	l.add(name, text, func(b *query.Block) values { return values{texts: b.Fields[place]} })
}

func (l *layout) number(name string, of columnType, number query.Number) {
	place := len(l.listing.Numbers)
	l.listing.Numbers = append(l.listing.Numbers, number)
	l.add(name, of, func(b *query.Block) values { return values{numbers: b.Numbers[place]} })
}

// figures leaves tokens and cost empty where they are not known, and says for how many calls that is so.
func (l *layout) figures() {
	count := func(name string, of func(*trace.Usage, *trace.Cost) (int64, bool)) {
		l.add(name, integer, func(b *query.Block) values {
			numbers := make([]float64, b.Rows)
			for i := range numbers {
				if numbers[i] = math.NaN(); b.Usage[i] == nil {
					continue
				} else if value, known := of(b.Usage[i], &b.Cost[i]); known {
					numbers[i] = float64(value)
				}
			}
			return values{numbers: numbers}
		})
	}
	tokens := func(name string, of func(*trace.Usage) int64) {
		count(name, func(u *trace.Usage, _ *trace.Cost) (int64, bool) { return of(u), u.UnknownCalls == 0 || u.Total() > 0 })
	}
	tokens("input_tokens", func(u *trace.Usage) int64 { return u.Input })
	tokens("output_tokens", func(u *trace.Usage) int64 { return u.Output })
	tokens("cache_read_tokens", func(u *trace.Usage) int64 { return u.CacheRead })
	tokens("cache_write_tokens", func(u *trace.Usage) int64 { return u.CacheWrite })
	tokens("reasoning_tokens", func(u *trace.Usage) int64 { return u.Reasoning })
	l.number("cost_usd", decimal, query.Cost)
	count("unknown_calls", func(u *trace.Usage, _ *trace.Cost) (int64, bool) { return u.UnknownCalls, true })
	count("unpriced_calls", func(_ *trace.Usage, c *trace.Cost) (int64, bool) { return c.UnpricedCalls, true })
}

// attributeTexts gives a text as it is, and anything else as JSON.
func attributeTexts(grouped []string) values {
	for i, value := range grouped {
		if strings.HasPrefix(value, `"`) {
			grouped[i] = trace.AsText(query.ValueOf(value))
		}
	}
	return values{texts: grouped}
}
