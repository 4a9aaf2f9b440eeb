package trace

import "slices"

// assignOwners gives the trace its conversation, user and agent, and each span its user and agent.
func (t *Trace) assignOwners() {
	if owner := t.ownerOf(func(s *Span) bool { return s.own.conversation != "" }); owner != nil {
		t.Conversation = owner.own.conversation
	}
	t.Title = t.latestTitle()

	userKey := func(s *Span) string { return s.User.Key }
	owner := t.ownerOf(namesUser)
	if owner != nil {
		t.UserKey = owner.User.Key
	}
	if t.only(userKey) != nil && !t.hasUnclaimedPart() {
		t.SoleUserKey = t.UserKey
	}
	t.inherit(userKey, owner, func(span, source *Span) { span.User = source.User })

	agentKey := func(s *Span) string { return s.Agent.Key }
	t.AgentKey = t.outermostAgent()
	t.inherit(agentKey, t.only(agentKey), func(span, source *Span) { span.Agent = source.Agent })
}

func namesUser(s *Span) bool { return s.User.Key != "" }

// hasUnclaimedPart finds spans that may be anybody's: their parent has not arrived, and neither they nor the root name a user.
func (t *Trace) hasUnclaimedPart() bool {
	if t.HasRoot && namesUser(t.Root) {
		return false
	}
	for next := 0; next < len(t.Spans); {
		top := t.Spans[next]
		if top.Record.ParentID != "" && !slices.ContainsFunc(t.Spans[next:top.own.subtreeEnd], namesUser) {
			return true
		}
		next = top.own.subtreeEnd
	}
	return false
}

// ownerOf gives the root if it has something, else the earliest span that has.
func (t *Trace) ownerOf(has func(*Span) bool) (owner *Span) {
	if t.HasRoot && has(t.Root) {
		return t.Root
	}
	for _, span := range t.Spans {
		// Within one millisecond a parent started before its children, and is listed before them.
		if has(span) && (owner == nil || span.Start.Before(owner.Start)) {
			owner = span
		}
	}
	return owner
}

// only gives a span with the one key that the trace has, or nil if it has none or several.
func (t *Trace) only(key func(*Span) string) (found *Span) {
	for _, span := range t.Spans {
		switch {
		case key(span) == "":
		case found == nil:
			found = span
		case key(span) != key(found):
			return nil
		}
	}
	return found
}

// inherit fills in each span without a key: from its twins, its nearest ancestor, or else the fallback.
func (t *Trace) inherit(key func(*Span) string, fallback *Span, take func(span, source *Span)) {
	sources := make([]*Span, len(t.Spans))
	for i, span := range t.Spans {
		if key(span) != "" {
			sources[i] = span
		} else if span.Parent != nil {
			sources[i] = sources[span.Parent.own.index]
		}
	}
	for i, span := range t.Spans {
		source := sources[i]
		for _, twin := range span.own.twins {
			// A framework's record of a call often sits deeper, in the sub-agent that made it.
			if lent := sources[twin.own.index]; lent != nil && source != span && (source == nil || lent.Depth > source.Depth) {
				source = lent
			}
		}
		if source == nil {
			source = fallback
		}
		if source != nil {
			take(span, source)
		}
	}
}

// outermostAgent looks in the first tree that has an agent, so a stray sub-agent never wins over the root's.
func (t *Trace) outermostAgent() string {
	var outermost *Span
	for _, span := range t.Spans {
		if span.Parent == nil && outermost != nil {
			break
		}
		if span.Agent.Key != "" && (outermost == nil || span.Depth < outermost.Depth) {
			outermost = span
		}
	}
	if outermost == nil {
		return ""
	}
	return outermost.Agent.Key
}

// latestTitle passes over the rounds of sub-agents that hold a conversation of their own.
func (t *Trace) latestTitle() (title string) {
	var latest *Span
	for _, span := range t.Spans {
		text := span.attributes().text(TitleKey)
		ours := span.own.conversation == "" || span.own.conversation == t.Conversation
		if text != "" && ours && (latest == nil || span.Start.After(latest.Start)) {
			latest, title = span, text
		}
	}
	return title
}
