package elastic

import (
	"context"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/trace"
)

// sketch is the part of a plain trace that some jobs read: its root, its spans of some kinds and those
// that name an owner, each with a few fields. The rules give those jobs the same answers for it as for
// the whole trace, since without doubles, repeated totals and rival owners the tree decides nothing.
type sketch struct {
	mapping *mapping
	jobs    []*job
	fields  []string
	spans   object
}

// ownerFields are the further fields from which a sketch learns whose it is.
var ownerFields = map[query.Field][]string{
	query.User: userKeyFields, query.SoleUser: userKeyFields, query.Agent: {nameField}, query.Conversation: fieldsOf(trace.ConversationKeys...),
}

// sketchable reports whether the job can do without most of a plain trace.
func (j *job) sketchable() bool { return !j.needs.Content && j.reads.namedByOperation() }

func sketchFor(m *mapping, jobs []*job) *sketch {
	fields, spans := []string{traceIDField, parentField, durationField}, []object{isRoot()}
	for _, j := range jobs {
		fields, spans = append(fields, j.signature()...), append(spans, j.reads.spans())
		for _, field := range j.needs.Fields {
			fields = append(fields, ownerFields[field]...)
		}
		for _, attribute := range j.needs.Attributes {
			fields = append(fields, fieldOf(attribute))
		}
		if j.needsTokens() {
			fields = append(fields, tokenFields...)
		}
		if j.needsField(query.User, query.SoleUser) {
			spans = append(spans, m.holding(userKeyFields...))
		}
		if j.needsField(query.Agent) {
			spans = append(spans, m.holding(agentKeyFields...), terms(operationField, trace.Operations(trace.KindAgent)...))
		}
		if j.Subject == query.Traces && slices.Contains(j.needs.Numbers, query.ErrorCount) {
			spans = append(spans, failedStatus())
		}
	}
	// Elasticsearch bounds the clauses in a query, and a request can have many equal jobs.
	return &sketch{mapping: m, jobs: jobs, fields: slices.Compact(slices.Sorted(slices.Values(fields))), spans: anyOf(distinctClauses(spans)...)}
}

// tells reports whether what was loaded of a trace stands for all of it.
func (s *sketch) tells(t *trace.Trace, audited query.Range) bool {
	var roots int
	var users, agents []string
	for _, span := range t.Spans {
		if !audited.Contains(span.Start) {
			return false
		}
		if span.Record.ParentID == "" {
			roots++
		}
		users, agents = query.With(users, span.User.Key), query.With(agents, span.Agent.Key)
	}
	root := t.Root.Record.Attributes
	return roots == 1 && !slices.ContainsFunc(s.jobs, func(j *job) bool {
		// A trace's owner is its root's. A span's depends on the tree, unless the trace has just one.
		rootDecides := j.Subject == query.Traces && len(kindsInside(j.Filter).among) == 0
		return j.needsField(query.User) && len(users) > 1 && (!rootDecides || trace.UserOf(root).Key == "") ||
			j.needsField(query.Agent) && len(agents) > 1 && (!rootDecides || t.Root.Agent.Key == "") ||
			j.needsField(query.Conversation) && root.Text(trace.ConversationKeys...) == "" && len(s.mapping.mapped(ownerFields[query.Conversation]...)) > 0
	})
}

// visitSketches visits the traces of a window that the audit did not list: as sketches where those tell
// enough, and else whole.
func (s *scanner) visitSketches(ctx context.Context, window stretch, part *sketch, found findings, visit func(*trace.Trace)) error {
	if !part.mapping.faithful(part.fields...) {
		return errNotPlain
	}
	replies, err := s.multiSearch(ctx, counting(s.traces, allOf(during(window.Range), part.spans)))
	if err != nil {
		return err
	}
	rowsPerSpan := min(float64(total(replies[0])+1)/float64(found.Documents+1), 1)
	plain := unseen{}
	plain.among(found.candidates())

	return s.list(ctx, window, func(candidates []candidate) error {
		candidates = plain.among(candidates)
		untold := map[string]int{}
		for _, c := range candidates {
			untold[c.id] = c.spans
		}
		err := s.inChunks(ctx, candidates, int(chunkRows/rowsPerSpan), rowsPerSpan, func(ids []string) error {
			return s.loadSketches(ctx, part, window.Range, ids, func(t *trace.Trace) {
				t.SpanCount = untold[t.TraceID] // all its spans are in the window
				delete(untold, t.TraceID)
				visit(t)
			})
		})
		if err != nil {
			return err
		}
		return s.loadAll(ctx, slices.DeleteFunc(candidates, func(c candidate) bool { return untold[c.id] == 0 }), s.depth, visit)
	})
}

// loadSketches visits those sketches that tell enough.
func (v *view) loadSketches(ctx context.Context, s *sketch, audited query.Range, ids []string, visit func(*trace.Trace)) error {
	g := newGathered(v.config.MaxSpans)
	reader := v.newRowReader(s.mapping, g)
	// Any span beyond the audited time is read too, as a sign that the trace is not known to be plain.
	reader.wanted, reader.only = s.fields, anyOf(s.spans, noneOf(during(audited)))
	if err := reader.read(ctx, ids); err != nil {
		return err
	}
	for id, records := range g.records {
		if t := v.config.Rules.Resolve(v.space, records, nil); !reader.lossy[id] && s.tells(t, audited) {
			visit(t)
		}
	}
	return nil
}
