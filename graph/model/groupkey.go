//nolint:revive // the schema describes each method that is a field
package model

import (
	"iter"
	"slices"
	"time"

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
func NewGroupKeys(aggregate *query.Aggregate, groups [][]string) *GroupKeys {
	keys := &GroupKeys{aggregate: aggregate}
	keys.batch = loaders.NewBatch(func(kind query.Field) iter.Seq[loaders.Key] {
		return slices.Values(Each(groups, func(values []string) loaders.Key { return keys.Of(values, nil).keyOf(kind) }))
	})
	return keys
}

// Of gives the key of a group, in the bucket that starts at a time unless that is nil.
func (g *GroupKeys) Of(values []string, bucket *time.Time) *GroupKey {
	return &GroupKey{Time: bucket, keys: g, values: values}
}

// GroupKey identifies a group.
type GroupKey struct {
	Time   *time.Time
	keys   *GroupKeys
	values []string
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
func (k *GroupKey) User() *User           { return NewUser(k.keyOf(query.User), k.keys.batch) }

func (k *GroupKey) Conversation() *Conversation {
	return NewConversation(k.keyOf(query.Conversation), k.keys.batch)
}

func (k *GroupKey) Attribute(key string, on AttributeSource) *JSON {
	grouping := k.keys.aggregate.GroupBy
	i := slices.Index(grouping.Attributes, AttributeOf(k.keys.aggregate.Subject, key, on))
	if i < 0 {
		return nil
	}
	return Text(JSON(k.values[len(grouping.Fields)+i]))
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
		return k.values[i]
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
