package rows

import (
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"spangraph/internal/query"
	"spangraph/internal/store/rows/column"
)

// Ranker adds up one number for each conversation, which takes a tenth of the time and memory of a cell for each.
type Ranker struct {
	ranking query.Ranking
	// core has the full segments that lie wholly in the range. A range that slides and new traces leave them alone, so it is kept.
	core *standings
	rest *standings
}

// standings are conversations, each with what some of its traces add up to. They have shards so that several processors can add to them.
type standings struct {
	shards [shardCount]shard
}

const shardCount = 4

func shardOf(hash int64) int { return int(uint64(hash) >> 1 % shardCount) }

type shard struct {
	mutex    sync.Mutex
	places   map[int64]uint32 // by hashOfID, which is quicker to find and leaves the collector nothing to follow
	ids      []string
	sums     []query.Standing
	listed   []bool         // some trace has matched HasTrace
	values   []float64      // only of a core
	extremes *column.Column // of its values
	count    int64          // of the listed
	bytes    int
	origin   origin
}

const (
	standingBytes = 80 // besides the id
	coreBytes     = 64 << 20
)

type coreKey struct {
	question string
	digest   uint64
}

func newCores() *otter.Cache[coreKey, *standings] {
	return otter.Must(&otter.Options[coreKey, *standings]{
		MaximumWeight: coreBytes,
		Weigher: func(key coreKey, core *standings) uint32 {
			bytes := len(key.question)
			for i := range core.shards {
				bytes += core.shards[i].bytes
			}
			return uint32(min(bytes, coreBytes+1))
		},
		ExpiryCalculator: otter.ExpiryAccessing[coreKey, *standings](2 * time.Minute),
	})
}

// Rank begins a ranking with the traces that start within some time.
func (s *Snapshot) Rank(ctx context.Context, source Source, ranking query.Ranking, within query.Ranges) (_ *Ranker, err error) {
	r := &Ranker{ranking: ranking, core: new(standings)}
	var core, rest []*part
	for _, p := range s.partsIn(within) {
		if p.Spans >= fullSpans && within.Within(p.span())[0] == p.span() {
			core = append(core, p)
		} else {
			rest = append(rest, p)
		}
	}
	if len(core) > 0 {
		if r.core, err = r.coreOf(ctx, source, core, within); err != nil {
			return nil, err
		}
	}
	r.rest = r.standingsFor(rest)
	return r, r.add(ctx, source, rest, within, r.rest)
}

// standingsFor makes room, since growing the map would take as long as filling it.
func (r *Ranker) standingsFor(parts []*part) *standings {
	const tracesPerConversation = 3
	var room int
	for i := 0; i < len(parts) && r.ranking.Filter == nil; i++ {
		room += parts[i].Traces / tracesPerConversation / shardCount
	}
	all := new(standings)
	for i := range all.shards {
		all.shards[i] = shard{places: make(map[int64]uint32, room), ids: make([]string, 0, room), sums: make([]query.Standing, 0, room)}
	}
	return all
}

func (r *Ranker) coreOf(ctx context.Context, source Source, parts []*part, within query.Ranges) (*standings, error) {
	key := coreKey{question: fmt.Sprintf("%q %#v %#v", r.ranking.Order.By, r.ranking.Filter, r.ranking.HasTrace)}
	for _, p := range parts {
		for _, sum := range p.hours {
			key.digest += sum.Digest
		}
	}
	cores := parts[0].folder.cores
	if core, kept := cores.GetIfPresent(key); kept {
		return core, nil
	}
	core := r.standingsFor(parts)
	if err := r.add(ctx, source, parts, within, core); err != nil {
		return nil, err
	}
	for i := range core.shards {
		s := &core.shards[i]
		s.values = make([]float64, len(s.sums))
		for place, sum := range s.sums {
			s.values[place] = orNaN(sum.Value(r.ranking.Order.By))
		}
		s.extremes = extremesOf(s.values, noColumn)
	}
	if core.shards[0].origin == fromRows && !r.ranking.Private {
		cores.Set(key, core)
	}
	return core, nil
}

// Add takes in the traces of other time. It is safe for concurrent use.
func (r *Ranker) Add(ctx context.Context, from *Snapshot, source Source, within query.Ranges) error {
	return r.add(ctx, source, from.partsIn(within), within, r.rest)
}

func (r *Ranker) add(ctx context.Context, source Source, parts []*part, within query.Ranges, into *standings) error {
	return scanEach(ctx, source, parts, func(place int, s *scan) {
		if s.excludes(query.Traces, r.ranking.Filter) {
			return
		}
		rows := s.matching(query.Traces, r.ranking.Filter, s.within(query.Traces, within))
		codes, ids := s.field(query.Traces, query.Conversation, rows)
		if !s.spend(min(len(rows), ids.Len()) * standingBytes) {
			return
		}
		sums := s.standingLists.takeZeros(ids.Len())
		s.eachStanding(r.ranking.Order.By, rows, func(i int, standing query.Standing) { sums[codes[i]].Add(standing, r.ranking.Order.By) })
		listed := make([]bool, ids.Len())
		matching, _ := s.field(query.Traces, query.Conversation, s.matching(query.Traces, r.ranking.HasTrace, rows))
		for _, code := range matching {
			listed[code] = true
		}

		hashes, present := s.integerLists.takeZeros(ids.Len()), s.list(ids.Len())[:0]
		for _, code := range codes {
			if code != 0 && hashes[code] == 0 {
				hashes[code], present = hashOfID(ids.At(code)), append(present, code)
			}
		}

		for turn := range shardCount {
			number := (2*place + turn) % shardCount // neighbours begin apart
			shard := &into.shards[number]
			shard.mutex.Lock()
			shard.origin = max(shard.origin, s.origin)
			for _, code := range present {
				if shardOf(hashes[code]) == number {
					shard.add(ids.At(code), hashes[code], sums[code], listed[code], r.ranking.Order.By)
				}
			}
			shard.mutex.Unlock()
		}
	})
}

// eachStanding visits what each trace adds, with its place among the rows.
func (s *scan) eachStanding(by query.Number, rows []uint32, visit func(i int, standing query.Standing)) {
	switch name, isScore := by.ScoreName(); {
	case isScore:
		scores, places := s.scoresOn(query.Traces, name, rows)
		for i, value := range s.values(s.column(scoreValues), scores) {
			visit(int(places[i]), query.StandingOfValue(value))
		}
	case by == query.Start, by == query.Duration:
		ends := s.numbers(query.Traces, query.End, rows)
		for i, start := range s.numbers(query.Traces, query.Start, rows) {
			visit(i, query.StandingOfExtent(start, ends[i]))
		}
	case by == query.Cost: // the number is rounded, and its sum would differ from that of an aggregate
		costOf := s.costReader(query.Traces)
		for i, row := range rows {
			cost := costOf(row)
			visit(i, query.StandingOfValue(orNaN(cost.USD())))
		}
	default:
		for i, value := range s.numbers(query.Traces, by, rows) {
			visit(i, query.StandingOfValue(value))
		}
	}
}

var idSeed = maphash.MakeSeed()

// hashOfID is never 0.
func hashOfID(id string) int64 { return int64(maphash.String(idSeed, id) | 1) }

func (s *shard) add(id string, hash int64, standing query.Standing, listed bool, by query.Number) {
	place, known := s.places[hash]
	if !known {
		place = uint32(len(s.ids))
		s.places[hash], s.ids, s.sums, s.listed = place, append(s.ids, id), append(s.sums, query.Standing{}), append(s.listed, false)
		s.bytes += standingBytes + len(id)
	}
	if listed && !s.listed[place] {
		s.listed[place], s.count = true, s.count+1
	}
	s.sums[place].Add(standing, by)
}

// Ranked ends the ranking.
func (r *Ranker) Ranked() (ranked query.Ranked) {
	for id, standing := range r.ranking.OwnStandings() {
		r.rest.shards[shardOf(hashOfID(id))].add(id, hashOfID(id), standing, false, r.ranking.Order.By)
	}
	page := query.NewCollector[string](r.ranking.Page)
	for i := range shardCount {
		ranked.Count += r.offer(&r.core.shards[i], &r.rest.shards[i], page)
	}
	ranked.Hits = page.Hits()
	return ranked
}

// offer gives the number of conversations that are listed in one shard.
func (r *Ranker) offer(core, rest *shard, page *query.Collector[string]) int64 {
	by, count, offered := r.ranking.Order.By, core.count, make(map[uint32]bool, len(rest.ids))
	offer := func(id string, value float64) {
		if position := positionAt(value); page.Admits(position.Value, position.Null) {
			position.TraceID = id
			page.Offer(query.Hit[string]{Position: position, Item: id})
		}
	}
	for i, id := range rest.ids {
		place, inCore := core.places[hashOfID(id)]
		if inCore {
			rest.sums[i].Add(core.sums[place], by)
		}
		switch {
		case inCore && core.listed[place]:
			offered[place] = true
		case rest.listed[i]:
			count++
		default:
			continue
		}
		offer(id, orNaN(rest.sums[i].Value(by)))
	}
	for _, zone := range core.zonesInOrder(r.ranking.Order) {
		if page.ClosedTo(zone.best, math.IsNaN(zone.best)) {
			break
		}
		for place := zone.first; place < zone.end; place++ {
			if value := core.values[place]; core.listed[place] && !page.ClosedTo(value, math.IsNaN(value)) && !offered[place] {
				offer(core.ids[place], value)
			}
		}
	}
	return count
}

// zone is some consecutive places of a core, with a value that none of theirs comes before.
type zone struct {
	run
	best float64
}

func (s *shard) zonesInOrder(order query.Order) (zones []zone) {
	for number, places := range byZone([]run{{0, uint32(len(s.values))}}) {
		zones = append(zones, zone{places, better(order, s.extremes.Number(2*number), s.extremes.Number(2*number+1))})
	}
	slices.SortFunc(zones, func(a, b zone) int { return order.Compare(positionAt(a.best), positionAt(b.best)) })
	return zones
}
