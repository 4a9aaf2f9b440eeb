package fetch

import (
	"context"
	"maps"
	"slices"

	"spangraph/internal/pressure"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
	"spangraph/internal/trace/dialect"
)

// Details implements rows.Source.
func (r *Reader) Details(ctx context.Context, ids []string, detail query.Detail, visit func(*trace.Trace)) error {
	m, ofEvents, err := r.bothMappings(ctx)
	if err != nil {
		return err
	}
	holding, words := r.holdersOf(m, ofEvents, detail)
	first, _ := r.details.LoadOrStore(detail, new(once[bool]))
	if found, err := first.(*once[bool]).get(func() (bool, error) {
		results, err := r.Client.Search(ctx, anyOf(r.Traces, holding.spans), anyOf(r.Logs, holding.events))
		return results[0].Total()+results[1].Total() > 0, err
	}); !found || err != nil {
		return err
	}
	for some := range slices.Chunk(ids, maxIDs) {
		spans := countAmong(r.Traces, some, holding.spans)
		if len(words) > 0 {
			if spans, err = r.saying(ctx, r.Traces, some, words); err != nil {
				return err
			}
		}
		passing, err := r.tracesIn(ctx, spans, countAmong(r.Logs, some, holding.events))
		if err != nil {
			return err
		}
		err = r.inPortions(passing, func(ids []string) error {
			var loaded []*trace.Trace
			wanted := store.DetailOf(detail)
			wanted.MaxBytes = limitFor(ids)
			if err := r.Load(pressure.WithoutBudget(ctx), ids, wanted, func(l Loaded) { loaded = append(loaded, l.Trace) }); err != nil {
				return err
			} else if len(ids) > 1 && slices.ContainsFunc(loaded, (*trace.Trace).LacksContent) {
				return store.ErrTooMuchToLoad
			}
			for _, t := range loaded {
				visit(t)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// holdersOf matches at least the documents that add a detail to rows. It may also give, by field, a folded word that spans must have.
func (r *Reader) holdersOf(m, ofEvents *stream.Mapping, detail query.Detail) (holding prefilter, needles map[string]string) {
	if detail == query.ToolArguments {
		var arguments, inputs []string
		for _, key := range r.Dialects.Plain().Content().ByUse[dialect.Arguments] {
			arguments = append(arguments, key.Key, key.Key+".*")
		}
		for _, key := range r.Dialects.Plain().Content().ByUse[dialect.Input] {
			inputs = append(inputs, key.Key)
		}
		tools := m.MaybeEqual(stream.FieldsOf(dialect.OperationKey), dialect.Operations(trace.KindTool))
		return prefilter{
			client.AnyOf(
				stream.HoldingAny(stream.FieldsOf(arguments...)...), client.AllOf(tools, m.Holding(stream.FieldsOf(inputs...)...)),
				client.AllOf(r.Foreign(m), r.maybeWithContent(m)),
			),
			r.eventsWithContent(ofEvents),
		}, nil
	}
	fields, events := []dialect.Field{dialect.FinishReason}, []string{dialect.ChoiceEvent}
	if detail == query.FirstTokens {
		fields = []dialect.Field{dialect.FirstTokenSeconds, dialect.FirstTokenMillis, dialect.FirstTokenTime}
		events = slices.DeleteFunc(r.Dialects.DetailEvents(), func(name string) bool { return name == dialect.ChoiceEvent })
	}
	needles = map[string]string{}
	for key, words := range r.Dialects.DetailKeys(fields...) {
		if needles[stream.AttributePrefix+key] = ""; len(slices.Compact(words)) == 1 {
			needles[stream.AttributePrefix+key] = content.Fold(words[0])
		}
	}
	return prefilter{m.Holding(slices.Sorted(maps.Keys(needles))...), stream.EventsNamed(events...)}, needles
}
