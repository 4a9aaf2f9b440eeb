package demo

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// conversation is one telling of a story. Each round of it is a trace.
type conversation struct {
	*world
	id      string
	title   string
	service string           // empty in Agent Builder
	root    trace.Attributes // more for each root span
	model   string           // replaces that of every agent
	steady  bool             // nothing fails
	fill    *strings.Replacer
	main    *thread

	resource trace.Attributes
	scope    trace.Scope
	traceID  string
	spans    []*span
}

func (w *world) newConversation(s story) *conversation {
	names := []string{"<id>", strconv.Itoa(10000 + w.IntN(90000))}
	column := w.Int()
	for name, values := range s.Cast {
		names = append(names, "<"+name+">", values[column%len(values)])
	}
	id := w.hex() + w.hex()
	c := &conversation{
		world:   w,
		id:      fmt.Sprintf("%s-%s-%s-%s-%s", id[:8], id[8:12], id[12:16], id[16:20], id[20:]),
		service: w.Agents[s.Agent].Service,
		fill:    strings.NewReplacer(names...),
		main:    w.newThread(s.Agent),
	}
	c.title = c.fill.Replace(s.Title)
	c.resource = trace.Attributes{trace.ServiceKey: cmp.Or(c.service, "kibana"), "deployment.environment.name": "production"}
	c.scope = trace.Scope{Name: cmp.Or(c.service, "inference")}
	return c
}

// round plays one turn as a trace, and keeps it unless it would end in the future.
func (c *conversation) round(t turn, at time.Time) (end time.Time, answered bool) {
	c.traceID, c.spans = c.hex()+c.hex(), nil
	var root *span
	if c.service == "" {
		root = c.open(nil, at, "invoke_agent "+c.main.Name, "CHAIN", c.agentAttributes(c.main))
		root.Attributes[dialect.TitleKey] = c.title
	} else {
		root = c.open(nil, at, "shop.request", "", trace.Attributes{})
		root.OtelKind = "SERVER"
	}
	maps.Copy(root.Attributes, c.root)

	titled := root.clock
	if c.service == "" && len(c.main.messages) == 0 {
		step := c.open(root, root.clock, "generate_title", "CHAIN", trace.Attributes{})
		c.prompt(step, "title-writer", t.Ask, c.title)
		titled = c.close(step, nil)
	}
	failed := c.invoke(root, c.main, t)
	root.waitFor(titled)
	end = c.close(root, failed)

	if end.After(c.now) {
		return end, false
	}
	for _, s := range c.spans {
		c.records = append(c.records, s.Record)
	}
	return end, failed == nil && !c.main.stuck
}

// span is a record that is still open. Its clock is where its next child starts.
type span struct {
	trace.Record
	clock time.Time
}

func (s *span) waitFor(t time.Time) {
	if t.After(s.clock) {
		s.clock = t
	}
}

// open starts a span. The kind is Agent Builder's.
func (c *conversation) open(parent *span, at time.Time, name, kind string, attributes trace.Attributes) *span {
	s := &span{Record: trace.Record{
		TraceID: c.traceID, SpanID: c.hex(), Name: name, OtelKind: "INTERNAL", Start: at.Add(c.overhead()).UTC(),
		Status: trace.StatusUnset, Attributes: attributes, Resource: c.resource, Scope: c.scope,
	}}
	s.clock = s.Start
	if parent != nil {
		s.ParentID = parent.SpanID
	}
	if c.id != "" {
		attributes["gen_ai.conversation.id"] = c.id
	}
	if c.service == "" {
		attributes[dialect.AgentBuilderKindKey] = kind
		attributes["kibana.inference.root"] = parent == nil
		s.Status = trace.StatusOK
	}
	c.spans = append(c.spans, s)
	return s
}

// close ends a span, as a failure if there is one.
func (c *conversation) close(s *span, f *failure) time.Time {
	s.End = s.clock.Add(c.overhead())
	if f != nil {
		s.Status, s.StatusMessage = trace.StatusError, f.Message
		s.Attributes[dialect.ErrorTypeKey] = f.Type
		s.Events = []trace.Event{{
			Name: "exception", Time: s.End,
			Attributes: trace.Attributes{dialect.ExceptionTypeKey: f.Type, "exception.message": f.Message},
		}}
	}
	return s.End
}

func (c *conversation) overhead() time.Duration {
	return time.Millisecond + c.around(4*time.Millisecond)
}

// strikes says whether something that fails at this rate does so now.
func (c *conversation) strikes(rate float64, at time.Time) bool {
	if c.inOutage(at) {
		rate *= 8
	}
	return !c.steady && c.chance(rate)
}
