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

func (st *step) search(index *Index, name string, shard *int, body client.Object) client.Search {
	if index.OfLogs {
		body["query"] = client.AllOf(body["query"].(client.Object), st.FollowedEvents())
	}
	return client.Search{Targets: []string{name}, Body: body, IfPermitted: true, Shard: shard} // the list tells what is forbidden
}

// sides gives the searches below and above a mark.
func (st *step) sides(index *Index, name string, shard int, mark Mark) []client.Search {
	aggregations := bySequence()
	maps.Copy(aggregations, stream.ByConcern(maxTailTraces, index.OfLogs))
	return []client.Search{
		st.search(index, name, &shard, client.Counting(client.Compare(sequenceField, "lte", mark.Sequence), nil)),
		st.search(index, name, &shard, client.Counting(client.Compare(sequenceField, "gt", mark.Sequence), aggregations)),
	}
}

func (st *step) readTails(ctx context.Context, indices map[string]*Index, names []string) (map[string]tail, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return indices[name].Shards == nil })
	var searches []client.Search
	for _, name := range names {
		index := indices[name]
		searches = append(searches, firstSearch(name, index.First.filter()))
		for shard, mark := range index.Shards {
			searches = append(searches, st.sides(index, name, shard, mark)...)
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
		first, shards := firstIn(results[0])
		same := shards == len(index.Shards) && first.ID == index.First.ID
		results = results[1:]
		var found tail
		for shard, mark := range index.Shards {
			below, next := results[0], shardTail{mark: mark, above: results[1]}
			if results = results[2:]; same && below.Total() > mark.Count && mark.Before != nil {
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
		added := hoursIn(next.above)
		index.Hours = index.Hours.plus(next.undone, -1).plus(added, 1)
		index.Shards[shard] = Mark{
			Sequence: lastSequenceIn(next.above, next.mark.Sequence), Count: next.mark.Count + next.above.Total(),
			Before: &Mark{Sequence: next.mark.Sequence, Count: next.mark.Count}, Added: added,
		}
		if !index.OfLogs {
			st.change.Grown = slices.AppendSeq(st.change.Grown, maps.Keys(added))
		}
	}
	return true
}
