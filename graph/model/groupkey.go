//nolint:revive // the schema describes each method that is a field
package model

import (
	"iter"
	"slices"
	"strings"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/loaders"
)

// GroupKeys makes the keys of some groups of one aggregate.
type GroupKeys struct {
	aggregate *query.Aggregate
	batch     *loaders.Batch
}

// NewGroupKeys makes one batch of all that the groups with these values name. An aggregate over
// several spaces must group by space if it groups by any entity.
func NewGroupKeys(aggregate *query.Aggregate, groups []query.Group) *GroupKeys {
	keys := &GroupKeys{aggregate: aggregate}
	keys.batch = loaders.NewBatch(func(kind query.Field) iter.Seq[loaders.Key] {
		named := Each(groups, func(values query.Group) loaders.Key { return keys.Of(values, nil).keyOf(kind) })
		for i := 0; i < len(groups) && kind == query.Agent; i++ {
			named = append(named, keys.Of(groups[i], nil).keyOf(query.Caller))
		}
		return slices.Values(named)
	})
	return keys
}

// Of gives the key of a group, in the bucket that starts at a local time unless that is nil.
func (g *GroupKeys) Of(values query.Group, bucket *time.Time) *GroupKey {
	return &GroupKey{Time: bucket, keys: g, values: values}
}

// GroupKey identifies a group.
type GroupKey struct {
	Time   *time.Time
	keys   *GroupKeys
	values query.Group
}

func (k *GroupKey) LocalDate() *string {
	if k.Time == nil {
		return nil
	}
	return new(k.Time.Format(time.DateOnly))
}

func (k *GroupKey) Space() *string        { return Text(k.value(query.Space)) }
func (k *GroupKey) Service() *string      { return Text(k.value(query.Service)) }
func (k *GroupKey) Name() *string         { return Text(k.value(query.Name)) }
func (k *GroupKey) Kind() *SpanKind       { return Text(SpanKind(k.value(query.Kind))) }
func (k *GroupKey) Status() *Status       { return Text(Status(k.value(query.Status))) }
func (k *GroupKey) ErrorType() *string    { return Text(k.value(query.ErrorType)) }
func (k *GroupKey) Model() *string        { return Text(k.value(query.Model)) }
func (k *GroupKey) ModelFamily() *string  { return Text(k.value(query.ModelFamily)) }
func (k *GroupKey) Dialect() *string      { return Text(k.value(query.Dialect)) }
func (k *GroupKey) RequestModel() *string { return Text(k.value(query.RequestModel)) }
func (k *GroupKey) Provider() *string     { return Text(k.value(query.Provider)) }
func (k *GroupKey) Tool() *Tool           { return NewTool(k.keyOf(query.Tool), k.keys.batch) }
func (k *GroupKey) Agent() *Agent         { return NewAgent(k.keyOf(query.Agent), k.keys.batch) }
func (k *GroupKey) FinishReason() *string { return Text(k.value(query.FinishReason)) }
func (k *GroupKey) Caller() *Agent        { return NewAgent(k.keyOf(query.Caller), k.keys.batch) }
func (k *GroupKey) User() *User           { return NewUser(k.keyOf(query.User), k.keys.batch) }

func (k *GroupKey) Conversation() *Conversation {
	return NewConversation(k.keyOf(query.Conversation), k.keys.batch)
}

func (k *GroupKey) Attribute(key string, on AttributeSource) (*JSON, error) {
	i, err := GroupedAttribute(k.keys.aggregate, key, on, false) // an `on` that was written out has been checked
	if err != nil {
		return nil, err
	}
	return Text(JSON(k.values.Value(len(k.keys.aggregate.GroupBy.Fields) + i))), nil
}

// GroupedAttribute finds an attribute among those that an aggregate groups by. Unless the source
// is to be exact, the only attribute with that key will do.
func GroupedAttribute(a *query.Aggregate, key string, on AttributeSource, exact bool) (int, error) {
	grouped := a.GroupBy.Attributes
	if i := slices.Index(grouped, AttributeOf(a.Subject, key, on)); i >= 0 {
		return i, nil
	}
	var places []int
	var sources []string
	for i, attribute := range grouped {
		if attribute.Key == key {
			places, sources = append(places, i), append(sources, string(attribute.On))
		}
	}
	switch {
	case len(places) == 0:
		return 0, fault.New(fault.BadUserInput, "the attribute %.200q was not grouped by; add it to `groupBy.attributes`", key)
	case len(places) == 1 && !exact:
		return places[0], nil
	}
	return 0, fault.New(fault.BadUserInput, "the attribute %.200q was grouped by on %s; pass that as `on`", key, strings.Join(sources, " or "))
}

// AttributeOf names an attribute, in one way only: a trace's own attributes are its root's.
func AttributeOf(subject query.Subject, key string, on AttributeSource) query.Attribute {
	if subject == query.Traces && on == AttributeSourceRoot {
		on = AttributeSourceOwn
	}
	return query.Attribute{Key: key, On: query.Source(on)}
}

func (k *GroupKey) value(field query.Field) string {
	if i := slices.Index(k.keys.aggregate.GroupBy.Fields, field); i >= 0 {
		return k.values.Value(i)
	}
	return ""
}

func (k *GroupKey) keyOf(kind query.Field) loaders.Key {
	key := loaders.Key{Space: k.value(query.Space), ID: k.value(kind)}
	if spaces := k.keys.aggregate.Spaces; len(spaces) == 1 {
		key.Space = spaces[0]
	}
	return key
}
