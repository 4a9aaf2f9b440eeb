package trace

import "slices"

// assignOwners gives the trace its conversation, user and agent, and each span its user and agent.
func (t *Trace) assignOwners() {
	t.Conversation = t.conversation()
	t.Title = t.latestTitle()
	t.Titled = t.Title != ""
	t.dropUnsureUsers()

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
	t.nameSubAgents()
	t.clearJudges()
	if outermost := t.outermost(func(s *Span) bool { return s.Agent.Key != "" }); outermost != nil {
		t.AgentKey = outermost.Agent.Key
	}
	t.inherit(agentKey, t.only(agentKey), func(span, source *Span) { span.Agent = source.Agent })
	t.clearJudges()
}

// conversation is that of the root, else of the earliest span that has one. One that may be a browser's
// session gives way to another below it, unless that is a sub-agent's or a judge's own.
func (t *Trace) conversation() string {
	owner := t.ownerOf(func(s *Span) bool { return s.Conversation != "" })
	if owner == nil {
		return ""
	}
	for i := owner.own.index; i < len(t.Spans) && owner.Traits&UnsureConversation != 0 && owner.Kind == KindOther; i++ {
		switch span := t.Spans[i]; {
		case span.Kind == KindTool || span.Kind.IsCheck():
			i = span.own.subtreeEnd - 1
		case span.Conversation != "" && span.Conversation != owner.Conversation && span.Traits&UnsureConversation == 0:
			return span.Conversation
		}
	}
	return owner.Conversation
}

// dropUnsureUsers lets the user above a span win over one that its emitter may have made up.
func (t *Trace) dropUnsureUsers() {
	for i := 0; i < len(t.Spans); i++ {
		if top := t.Spans[i]; namesUser(top) {
			for _, span := range t.Spans[i+1 : top.own.subtreeEnd] {
				if span.Traits&UnsureUser != 0 {
					span.User = User{}
				}
			}
			i = top.own.subtreeEnd - 1
		}
	}
}

// nameSubAgents gives the children of a span the agent that it says ran below it.
func (t *Trace) nameSubAgents() {
	for _, span := range t.Spans {
		if parent := span.Parent; parent != nil && parent.SubAgent != "" && span.Agent.Key == "" {
			if span.own.double || span.Kind == KindOther && len(span.Children) == 0 { // still the caller's tool
				span.SubAgent = parent.SubAgent
			} else {
				span.Agent = Agent{Key: parent.SubAgent, Name: parent.SubAgent}
			}
		}
	}
}

// clearJudges takes the agent from evaluators and all below them, whose work is not the agent's.
func (t *Trace) clearJudges() {
	for i := 0; i < len(t.Spans); i++ {
		if judge := t.Spans[i]; judge.Kind == KindEvaluator {
			for _, span := range t.Spans[i:judge.own.subtreeEnd] {
				span.Agent, span.Judging = Agent{}, true
			}
			i = judge.own.subtreeEnd - 1
		}
	}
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

// outermost looks in the first tree that has such a span, so a stray sub-agent never wins over the root's.
func (t *Trace) outermost(is func(*Span) bool) (outermost *Span) {
	for _, span := range t.Spans {
		if span.Parent == nil && outermost != nil {
			break
		}
		if is(span) && (outermost == nil || span.Depth < outermost.Depth) {
			outermost = span
		}
	}
	return outermost
}

// latestTitle passes over the rounds of sub-agents that hold a conversation of their own.
func (t *Trace) latestTitle() (title string) {
	var latest *Span
	for _, span := range t.Spans {
		text := span.Title
		span.Title = "" // it is content, which only the summary keeps
		ours := span.Conversation == "" || span.Conversation == t.Conversation
		if text != "" && ours && (latest == nil || span.Start.After(latest.Start)) {
			latest, title = span, text
		}
	}
	return title
}
