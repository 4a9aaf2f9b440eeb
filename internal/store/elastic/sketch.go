package elastic

import (
	"context"
	"slices"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// sketch is the part of a plain trace that some jobs read: its root, its spans of some kinds and those
// that name an owner, each with a few fields. The rules give those jobs the same answers for it as for
// the whole trace, since without doubles, repeated totals and rival owners the tree decides nothing.
type sketch struct {
	mapping *mapping
	fields  []string
	spans   object

	// onTraces are the fields that the jobs read of traces alone, and onSpans those that they may read of spans.
	onTraces, onSpans []query.Field
	needsConversation bool // and some span may name one
	needsSoleUser     bool
}

// ownerFields are the further fields from which a sketch learns whose it is.
var ownerFields = map[query.Field][]string{
	query.User: userKeyFields, query.SoleUser: userKeyFields, query.Agent: {nameField}, query.Conversation: fieldsOf(plainKeys(dialect.Conversation, dialect.Session)...),
}

// sketchable reports whether the job can do without most of a plain trace.
func (j *job) sketchable() bool { return !j.needs.Content && j.reads.namedByOperation() }

func sketchFor(m *mapping, jobs []*job) *sketch {
	s := &sketch{mapping: m}
	fields, spans := []string{traceIDField, parentField, durationField}, []object{isRoot()}
	for _, j := range jobs {
		if j.Subject == query.Traces && len(kindsInside(j.Filter).among) == 0 {
			s.onTraces = query.With(s.onTraces, j.needs.Fields...)
		} else {
			s.onSpans = query.With(s.onSpans, j.needs.Fields...)
		}
		s.needsSoleUser = s.needsSoleUser || j.needsField(query.SoleUser)
		if j.needsField(query.Conversation) && len(m.mapped(ownerFields[query.Conversation]...)) > 0 {
			s.needsConversation = true
		}
		fields, spans = append(fields, j.signature()...), append(spans, j.reads.spans())
		for _, field := range j.needs.Fields {
			fields = append(fields, ownerFields[field]...)
		}
		for _, attribute := range j.needs.Attributes {
			fields = append(fields, fieldOf(attribute))
		}
		if j.ranking != nil && j.Subject == query.Spans { // their ids break ties
			fields = append(fields, spanIDField)
		}
		if j.needsTokens() {
			fields = append(fields, tokenFields...)
		}
		if j.needsField(query.User, query.SoleUser) {
			spans = append(spans, m.holding(userKeyFields...))
		}
		if j.needsField(query.Agent) {
			spans = append(spans, m.holding(agentKeyFields...), terms(operationField, dialect.Operations(trace.KindAgent)...))
		}
		if j.Subject == query.Traces && slices.Contains(j.needs.Numbers, query.ErrorCount) {
			spans = append(spans, failedStatus())
		}
	}
	// Elasticsearch bounds the clauses in a query, and a request can have many equal jobs.
	s.fields, s.spans = slices.Compact(slices.Sorted(slices.Values(fields))), anyOf(distinctClauses(spans)...)
	return s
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
	rootsUser := dialect.Builtin.Plain().UserOf(root).Key
	return roots == 1 &&
		(len(users) <= 1 || s.bearsRivals(query.User, rootsUser)) &&
		(!s.needsSoleUser || t.UserKey == rootsUser) && // else it matters whether a parent is missing
		(len(agents) <= 1 || s.bearsRivals(query.Agent, t.Root.Agent.Key)) &&
		(!s.needsConversation || root.Text(plainKeys(dialect.Conversation, dialect.Session)...) != "")
}

// bearsRivals reports whether the jobs can do with a trace that has several such owners. A trace's owner
// is its root's, if that has one. A span's depends on the tree.
func (s *sketch) bearsRivals(owner query.Field, ofRoot string) bool {
	return !slices.Contains(s.onSpans, owner) && (ofRoot != "" || !slices.Contains(s.onTraces, owner))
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
	rowsPerSpan := min(float64(total(replies[0])+1)/float64(found.documents+1), 1)
	plain := unseen{}
	plain.among(slices.Clone(found.irregular))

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
