package follow

import (
	"context"
	"maps"
	"slices"

	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/elastic/stream"
)

// maxTailTraces is how many new traces of a shard are named. Past that, their hours are read again.
const maxTailTraces = 5000

// tail is what lies above the mark of each of an index's shards. It is nil unless that is all that has changed.
type tail []shardTail

type shardTail struct {
	mark   Mark // that it starts from
	undone Hours
	above  client.Result
}

// followed is nil for an index whose documents all matter.
func (st *step) followed(index *Index) client.Object {
	if index.OfLogs {
		return st.FollowedEvents()
	}
	return nil
}

func (st *step) search(index *Index, name string, shard *int, body client.Object) client.Search {
	if followed := st.followed(index); followed != nil {
		body["query"] = client.AllOf(body["query"].(client.Object), followed)
	}
	return client.Search{Targets: []string{name}, Body: body, IfPermitted: true, Shard: shard} // the list tells what is forbidden
}

// sides gives the searches below and above a mark.
func (st *step) sides(index *Index, name string, shard int, mark Mark) []client.Search {
	return []client.Search{
		st.search(index, name, &shard, client.Counting(client.Compare(sequenceField, "lte", mark.Sequence), nil)),
		st.bySequence(index, name, shard, client.Compare(sequenceField, "gt", mark.Sequence), stream.ByConcern(maxTailTraces, index.OfLogs)),
	}
}

func (st *step) readTails(ctx context.Context, indices map[string]*Index, names []string) (map[string]tail, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return indices[name].Shards == nil })
	var searches []client.Search
	for _, name := range names {
		index := indices[name]
		searches = append(searches, client.ForUUID(name))
		for shard, mark := range index.Shards {
			searches = append(append(searches, atMark(name, shard, mark)), st.sides(index, name, shard, mark)...)
		}
	}
	results, err := st.Search(ctx, searches...)
	if client.IsInvalid(err) { // one was made again, with fewer shards or without sequence numbers
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	tails := map[string]tail{}
	for _, name := range names {
		index := indices[name]
		same := results[0].UUID == index.UUID
		results = results[1:]
		var found tail
		for shard, mark := range index.Shards {
			same = same && idIn(results[0]) == mark.ID
			below, next := results[1], shardTail{mark: mark, above: results[2]}
			if results = results[3:]; same && below.Total() > mark.Count && mark.Before != nil {
				again, err := st.Search(ctx, st.sides(index, name, shard, *mark.Before)...)
				if err != nil {
					return nil, err
				}
				below, next = again[0], shardTail{*mark.Before, mark.Added, again[1]}
			}
			same, found = same && below.Total() == next.mark.Count, append(found, next)
		}
		if same {
			tails[name] = found
		}
	}
	return tails, nil
}

// takeTail moves the index's marks past the tail, and reports whether that accounts for all changes.
func (st *step) takeTail(index *Index, t tail) bool {
	concerned := stream.NewConcerned()
	if t == nil || slices.ContainsFunc(t, func(shard shardTail) bool { return !concerned.Add(shard.above, index.OfLogs) }) {
		return false
	}
	st.change.add(concerned)
	index.Shards = slices.Clone(index.Shards)
	for shard, next := range t {
		if next.above.Total() == 0 && next.undone == nil {
			continue
		}
		added := hoursIn(next.above, shard)
		index.Hours = index.Hours.plus(next.undone, -1).plus(added, 1)
		before := Mark{Sequence: next.mark.Sequence, Count: next.mark.Count, ID: next.mark.ID}
		mark := before.past(next.above)
		mark.Before, mark.Added = &before, added
		index.Shards[shard] = mark
		if !index.OfLogs {
			st.change.Grown = slices.AppendSeq(st.change.Grown, maps.Keys(added))
		}
	}
	return true
}
