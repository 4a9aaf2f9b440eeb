package access

import (
	"context"
	"maps"
	"slices"

	"spangraph/auth"
	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/internal/store"
	"spangraph/internal/trace"
)

// Reader reads a store, and answers only what one grant allows. It is safe for concurrent use.
type Reader struct {
	policy  *Policy
	source  store.Reader
	grant   auth.Grant
	allowed secrecy
	userKey string
}

// Grant is the caller's grant.
func (r *Reader) Grant() auth.Grant { return r.grant }

// UserKey is the key of the user whom the grant is limited to, or empty.
func (r *Reader) UserKey() string { return r.userKey }

// ReadsContent reports whether content is left in what the reader returns.
func (r *Reader) ReadsContent() bool { return r.sees(holdsContent) }

// ReadsIdentity reports whether user ids, names and emails are left in what the reader returns.
func (r *Reader) ReadsIdentity() bool { return r.sees(holdsIdentity) }

func (r *Reader) sees(held secrecy) bool { return held&^r.allowed == 0 }

// Require refuses a grant without the scope.
func (r *Reader) Require(scope auth.Scope) error { return checkScope(r.grant, scope) }

// CheckSpace refuses a space that the caller may not read. Every read checks this for itself.
func (r *Reader) CheckSpace(space string) error {
	if err := r.Require(auth.TracesRead); err != nil {
		return err
	}
	return checkSpace(r.grant, space)
}

// CheckFilter refuses a filter on anything withheld. It is for filters that the caller evaluates
// over loaded traces, which would otherwise match nothing without saying why.
func (r *Reader) CheckFilter(filter query.Filter) error {
	_, err := r.checkNeeds(query.NeedsOf(filter))
	return err
}

// checkNeeds gives what a request touches, and refuses it if its answers could reveal what is withheld.
func (r *Reader) checkNeeds(needs query.Needs) (secrecy, error) {
	var touched secrecy
	if needs.Content {
		if !r.ReadsContent() {
			return 0, fault.New(fault.Forbidden, "searching or comparing content needs a token with the scope %s", auth.ContentRead)
		}
		touched |= holdsContent
	}
	if slices.Contains(needs.Fields, query.UserAlias) {
		if !r.ReadsIdentity() {
			return 0, fault.New(fault.Forbidden, "filtering by userId needs a token with the scope %s; userKey does not", auth.IdentityRead)
		}
		touched |= holdsIdentity
	}
	for _, attribute := range needs.Attributes {
		held := r.policy.secrecyOf(attribute.Key)
		if !r.sees(held) {
			return 0, fault.New(fault.Forbidden, "filtering, grouping or measuring by the attribute %.200q needs a token with %s. %s",
				attribute.Key, held.scopes(), r.policy.adviceOn(attribute.Key))
		}
		touched |= held
	}
	return touched, nil
}

// Spaces lists the granted spaces that hold data for the caller.
func (r *Reader) Spaces(ctx context.Context) ([]string, error) {
	if err := r.Require(auth.TracesRead); err != nil {
		return nil, err
	}
	spaces, err := r.source.Spaces(ctx)
	if err != nil {
		return nil, err
	}
	spaces = slices.DeleteFunc(spaces, func(space string) bool { return checkSpace(r.grant, space) != nil })
	if r.userKey != "" {
		return r.ownSpaces(ctx, spaces)
	}
	return spaces, nil
}

// UnreadStreams lists the streams of traces that the store has found but does not read, in the caller's spaces.
func (r *Reader) UnreadStreams(ctx context.Context) ([]store.UnreadStream, error) {
	finder, ok := r.source.(store.StreamFinder)
	if err := r.Require(auth.TracesRead); err != nil || !ok || r.userKey != "" {
		return nil, err
	}
	streams, err := finder.UnreadStreams(ctx)
	return slices.DeleteFunc(streams, func(stream store.UnreadStream) bool { return !r.grant.Covers(stream.Space) }), err
}

// Traces loads traces, less what is withheld.
func (r *Reader) Traces(ctx context.Context, refs []trace.Ref, detail store.Detail) (map[trace.Ref]*trace.Trace, error) {
	for _, ref := range refs {
		if err := r.CheckSpace(ref.Space); err != nil {
			return nil, err
		}
	}
	detail.WithoutContent = detail.WithoutContent || !r.ReadsContent()
	traces, err := r.ownTraces(ctx, refs, detail)
	if err != nil {
		return nil, err
	}

	redactor, reads := newRedactor(r), map[string]*read{}
	for ref, t := range traces {
		if reads[ref.Space] == nil {
			reads[ref.Space] = &read{space: ref.Space, action: "traces"}
		}
		reads[ref.Space].add(redactor.trace(t), ref.TraceID)
	}
	for _, read := range reads {
		r.report(ctx, *read)
	}
	return traces, nil
}

// Turns gives the input and output of the caller's traces, and nothing without content:read.
func (r *Reader) Turns(ctx context.Context, space string, traceIDs []string) (_ map[string]store.Turn, err error) {
	turns, shown := map[string]store.Turn{}, read{space: space, action: "traces"}
	if err := r.CheckSpace(space); err != nil || !r.ReadsContent() {
		return turns, err
	}
	if r.userKey != "" {
		if traceIDs, err = r.ownIDs(ctx, space, traceIDs); err != nil {
			return nil, err
		}
	}
	found, err := r.source.Turns(ctx, trace.RefsOf(space, traceIDs))
	if r.userKey != "" && err == nil { // another user's spans may have joined a trace meanwhile
		later, _ := store.WithTally(ctx)
		traceIDs, err = r.ownIDs(later, space, traceIDs)
	}
	if err != nil {
		return nil, err
	}
	for _, id := range traceIDs {
		if turn := found[trace.Ref{Space: space, TraceID: id}]; turn != (store.Turn{}) {
			turns[id] = turn
			shown.add(holdsContent, id)
		}
	}
	r.report(ctx, shown)
	return turns, nil
}

// FindTraces gives a page of the caller's traces.
func (r *Reader) FindTraces(ctx context.Context, page query.Page) ([]query.Hit[trace.Summary], error) {
	page, err := r.admit(ctx, page)
	if err != nil {
		return nil, err
	}
	return r.source.FindTraces(ctx, page)
}

// Titles gives the titles of those of the caller's traces that have one, and nothing without content:read.
func (r *Reader) Titles(ctx context.Context, space string, traceIDs []string) (map[string]string, error) {
	titles, shown := map[string]string{}, read{space: space, action: "titles"}
	if err := r.CheckSpace(space); err != nil || !r.ReadsContent() {
		return titles, err
	}
	traces, err := r.ownTraces(ctx, trace.RefsOf(space, traceIDs), store.Figures)
	for ref, t := range traces {
		if t.Title != "" {
			titles[ref.TraceID] = t.Title
			shown.add(holdsContent, ref.TraceID)
		}
	}
	r.report(ctx, shown)
	return titles, err
}

// FindSpans gives a page of the caller's spans.
func (r *Reader) FindSpans(ctx context.Context, page query.Page) ([]query.Hit[query.Row], error) {
	page, err := r.admit(ctx, page)
	if err != nil {
		return nil, err
	}
	return r.source.FindSpans(ctx, page)
}

// RankConversations gives a page of the conversations of the caller's traces.
func (r *Reader) RankConversations(ctx context.Context, ranking query.Ranking) (query.Ranked, error) {
	touched, err := r.checkFilter(ctx, ranking.Space, query.And(ranking.Filter, ranking.HasTrace))
	if err != nil {
		return query.Ranked{}, err
	}
	ranking.Filter, ranking.Private = r.own(ranking.Filter), touched != 0
	return r.source.RankConversations(ctx, ranking)
}

// admit checks a page and narrows it to the caller's traces.
func (r *Reader) admit(ctx context.Context, page query.Page) (query.Page, error) {
	_, err := r.checkFilter(ctx, page.Space, page.Filter)
	page.Filter = r.own(page.Filter)
	return page, err
}

func (r *Reader) checkFilter(ctx context.Context, space string, filter query.Filter) (secrecy, error) {
	if err := r.CheckSpace(space); err != nil {
		return 0, err
	}
	touched, err := r.checkNeeds(query.NeedsOf(filter))
	if err == nil {
		r.report(ctx, read{space: space, action: "filter", held: touched})
	}
	return touched, err
}

// List passes on the rows of the caller's traces.
func (r *Reader) List(ctx context.Context, listing query.Listing, visit func(*query.Block) error) error {
	if err := r.CheckSpace(listing.Space); err != nil {
		return err
	}
	touched, err := r.checkNeeds(listing.Needs())
	if err != nil {
		return err
	}
	r.report(ctx, read{space: listing.Space, action: "export", held: touched})
	listing.Filter = r.own(listing.Filter)
	return r.source.List(ctx, listing, visit)
}

// Aggregate computes aggregates over the caller's traces. If one is refused, all are.
func (r *Reader) Aggregate(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error) {
	if err := r.Require(auth.TracesRead); err != nil {
		return nil, err
	}
	aggregates = slices.Clone(aggregates)
	touchedIn := map[string]secrecy{}
	for i := range aggregates {
		aggregate := &aggregates[i]
		touched, err := r.checkNeeds(aggregate.Needs())
		if err != nil {
			return nil, err
		}
		for _, space := range aggregate.Spaces {
			if err := checkSpace(r.grant, space); err != nil {
				return nil, err
			}
			touchedIn[space] |= touched
		}
		aggregate.Private = aggregate.Private || touched != 0
		aggregate.Filter = r.own(aggregate.Filter)
	}
	for space, touched := range touchedIn {
		r.report(ctx, read{space: space, action: "aggregate", held: touched})
	}
	return r.source.Aggregate(ctx, aggregates)
}

// Users gives ids and names by key, and nothing without identity:read.
func (r *Reader) Users(ctx context.Context, space string, keys []string) (map[string]trace.User, error) {
	if err := r.CheckSpace(space); err != nil {
		return nil, err
	}
	if !r.ReadsIdentity() {
		return map[string]trace.User{}, nil
	}
	if r.userKey != "" {
		keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key != r.userKey })
	}
	users, err := r.source.Users(ctx, space, keys, r.own(nil))
	if len(users) > 0 {
		r.report(ctx, read{space: space, action: "users", held: holdsIdentity, ids: slices.Collect(maps.Keys(users))})
	}
	return users, err
}

// DisplayNames gives full names or emails by the user ids that Users gave for the space. It gives
// nothing without identity:read, or when the store has no directory.
func (r *Reader) DisplayNames(ctx context.Context, space string, userIDs []string) (map[string]string, error) {
	if err := r.CheckSpace(space); err != nil {
		return nil, err
	}
	if r.userKey != "" {
		userIDs = slices.DeleteFunc(slices.Clone(userIDs), func(id string) bool { return id != r.grant.User })
	}
	directory, ok := r.source.(store.Directory)
	if !ok || !r.ReadsIdentity() || len(userIDs) == 0 {
		return map[string]string{}, nil
	}
	names, err := directory.DisplayNames(ctx, userIDs)
	profiles := read{space: space, action: "profiles"}
	for id := range names {
		profiles.add(holdsIdentity, trace.Hash(id))
	}
	r.report(ctx, profiles)
	return names, err
}

// Agents names agents by key.
func (r *Reader) Agents(ctx context.Context, space string, keys []string) (map[string]trace.Agent, error) {
	if err := r.CheckSpace(space); err != nil {
		return nil, err
	}
	return r.source.Agents(ctx, space, keys, r.own(nil))
}

// AttributeKeys lists the keys that the caller may read.
func (r *Reader) AttributeKeys(ctx context.Context, space string, on query.Source) ([]string, error) {
	if err := r.CheckSpace(space); err != nil {
		return nil, err
	}
	list := r.source.AttributeKeys
	if r.userKey != "" {
		list = r.ownAttributeKeys
	}
	keys, err := list(ctx, space, on)
	return slices.DeleteFunc(keys, func(key string) bool { return !r.sees(r.policy.secrecyOf(key)) }), err
}

// Watch sends the ids of the caller's traces as they gain spans.
func (r *Reader) Watch(ctx context.Context, space string) (<-chan []string, error) {
	if err := r.CheckSpace(space); err != nil {
		return nil, err
	}
	if r.userKey != "" {
		return r.watchOwn(ctx, space)
	}
	return r.source.Watch(ctx, space)
}
