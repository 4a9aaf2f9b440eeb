package embedded

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"spangraph/internal/query"
)

// Aggregate implements store.Reader. All the aggregates see one snapshot.
func (s *Store) Aggregate(ctx context.Context, aggregates []query.Aggregate) ([]query.Cells, error) {
	var spaces []string
	for i := range aggregates {
		spaces = append(spaces, aggregates[i].Spaces...)
	}
	results := make([]query.Cells, len(aggregates))
	err := s.query(ctx, spaces, func(tx *transaction) (err error) {
		for i := range aggregates {
			if results[i], err = s.aggregate(tx, &aggregates[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (s *Store) aggregate(tx *transaction, a *query.Aggregate) (query.Cells, error) {
	of := selection{a.Subject, a.Spaces, a.Range, a.Filter}
	attributes := slices.Clone(a.GroupBy.Attributes)
	for _, series := range a.Measures.Series {
		if series.Number == "" {
			attributes = append(attributes, series.Attribute)
		}
	}
	isUndecided := func(rows *scope) string { return rows.undecided(a.Filter, attributes...) }
	inGo, err := findCandidates(tx, of, isUndecided)
	if err != nil {
		return nil, err
	}

	cells := query.Cells{}
	rows := tx.newScope(of)
	switch {
	case len(inGo) == 0:
		err = readCells(tx, rows, a, "true", cells)
	case len(a.Measures.Distinct) == 0:
		err = readCells(tx, rows, a, "NOT "+isUndecided(rows), cells)
	default: // SQL and Go hash distinct values differently, so one of them must see all the rows
		inGo, err = findCandidates(tx, of, func(*scope) string { return "true" })
	}
	if err != nil {
		return nil, err
	}
	return cells, s.visitCandidates(tx, inGo, func(row query.Row) { a.Add(cells, row) })
}

// readCells adds the cells of the rows that match the filter and the condition.
func readCells(tx *transaction, rows *scope, a *query.Aggregate, condition string, cells query.Cells) error {
	var out outputs
	var step int64
	values := make([]string, len(a.GroupBy.Fields)+len(a.GroupBy.Attributes))
	for i, field := range a.GroupBy.Fields {
		out.add(rows.field(field), &values[i])
	}
	for i, attribute := range a.GroupBy.Attributes {
		out.add("coalesce("+rows.attribute(attribute, groupingPart)+", '')", &values[len(a.GroupBy.Fields)+i])
	}
	if length := a.GroupBy.Step.Milliseconds(); length > 0 {
		out.add(fmt.Sprintf("%s // %d * %[2]d", rows.numberOf(query.Start), length), &step)
	}
	groups := []string{"()"}
	for i := range out.expressions {
		groups = append(groups, strconv.Itoa(i+1))
	}
	partial := out.measure(rows, a.Measures)

	statement := "SELECT " + strings.Join(out.expressions, ", ") + " " + rows.from(rows.condition(a.Filter), condition) +
		" GROUP BY " + strings.Join(groups, ", ") + " HAVING count(*) > 0"
	return tx.each(statement, rows.args, out.targets, func() error {
		for i := range a.GroupBy.Fields {
			if err := tx.expand(&values[i]); err != nil {
				return err
			}
		}
		cells[query.Key{Step: step, Group: query.GroupOf(values...)}] = partial()
		return nil
	})
}

// outputs pairs what a statement selects with where each value is scanned to.
type outputs struct {
	expressions []string
	targets     []any
}

func (o *outputs) add(expression string, target any) {
	o.expressions, o.targets = append(o.expressions, expression), append(o.targets, target)
}

// measure selects the measures, and gives a function that makes the partial of the row last scanned.
func (o *outputs) measure(rows *scope, measures query.Measures) func() *query.Partial {
	var scanned query.Partial
	var cost costTargets
	o.add("count(*)", &scanned.Count)
	o.add("count_if("+rows.field(query.Status)+" = 'ERROR')::BIGINT", &scanned.Errors)
	if measures.Usage {
		for i, target := range usageTargets(&scanned.Usage) {
			o.add("sum("+rows.column(usageColumns[i])+")::BIGINT", target)
		}
	}
	if measures.Cost {
		o.add("fsum("+rows.column("reported")+")", &cost.reported)
		o.add("fsum("+rows.column("estimated")+")", &cost.estimated)
		o.add("fsum("+rows.column("allocated")+")", &cost.allocated)
		o.add("sum("+rows.column("unpriced_calls")+")::BIGINT", &cost.unpriced)
	}
	if measures.Extent {
		o.add("min("+rows.numberOf(query.Start)+")", &scanned.FirstStart)
		o.add("max("+rows.numberOf(query.End)+")", &scanned.LastEnd)
	}
	hashes := make([]any, len(measures.Distinct))
	for i, field := range measures.Distinct {
		// An id means nothing outside its space. Only a user is the same person everywhere.
		value := rows.field(field)
		hashed := value
		if field != query.User {
			hashed = rows.field(query.Space) + " || ' ' || " + value
		}
		o.add(fmt.Sprintf("list(DISTINCT hash(%s)) FILTER (%s <> '')", hashed, value), &hashes[i])
	}
	distributions := make([]func() query.Distribution, len(measures.Series))
	for i, series := range measures.Series {
		distributions[i] = o.distribution(rows, series)
	}

	return func() *query.Partial {
		partial := scanned
		partial.Cost = cost.cost()
		partial.Distinct, partial.Series = make([]query.Set, len(hashes)), make([]query.Distribution, len(distributions))
		for i, list := range hashes {
			partial.Distinct[i] = make(query.Set, len(listOf(list)))
			for _, hash := range listOf(list) {
				partial.Distinct[i][hash.(uint64)] = struct{}{}
			}
		}
		for i, distribution := range distributions {
			partial.Series[i] = distribution()
		}
		return &partial
	}
}

func (o *outputs) distribution(rows *scope, series query.Series) func() query.Distribution {
	value := rows.numberOf(series.Number) + "::DOUBLE"
	if series.Number == "" {
		value = rows.attribute(series.Attribute, numberPart)
	}
	var count int64
	var sum, least, greatest, variance sql.NullFloat64
	o.add("count("+value+")", &count)
	o.add("sum("+value+")", &sum)
	o.add("min("+value+")", &least)
	o.add("max("+value+")", &greatest)
	o.add("covar_pop("+value+", "+value+")", &variance) // var_pop fails the query when it overflows
	var buckets, bins tally
	if series.Percentiles {
		buckets.of(o, fmt.Sprintf("CASE WHEN %s = 0 THEN 0 ELSE sign(%[1]s) * (ceil(ln(abs(%[1]s)) / %s) + %d) END",
			value, rows.number(query.BucketWidth), query.BucketOffset))
	}
	if len(series.Bounds) > 0 {
		bins.of(o, fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s END", value, rows.bin(value, series.Bounds, 0)))
	}

	return func() query.Distribution {
		d := query.Distribution{Count: count, Sum: sum.Float64, Min: least.Float64, Max: greatest.Float64, Squares: variance.Float64 * float64(count)}
		if count > 0 && series.Percentiles {
			d.Buckets = maps.Collect(buckets.all)
		}
		if count > 0 && len(series.Bounds) > 0 {
			d.Bins = make([]int64, len(series.Bounds)+1)
			for bin, count := range bins.all {
				d.Bins[bin] = count
			}
		}
		return d
	}
}

// bin counts the bounds that are at most the value, from first on, by binary search.
func (s *scope) bin(value string, bounds []float64, first int) string {
	if len(bounds) == 0 {
		return strconv.Itoa(first)
	}
	middle := len(bounds) / 2
	return fmt.Sprintf("CASE WHEN %s < %s THEN %s ELSE %s END", value, s.number(bounds[middle]),
		s.bin(value, bounds[:middle], first), s.bin(value, bounds[middle+1:], first+middle+1))
}

// tally is how often each whole number occurs. It comes as two lists, which the driver reads much faster than a map.
type tally struct{ numbers, counts any }

func (t *tally) of(o *outputs, number string) {
	histogram := "histogram((" + number + ")::INTEGER)"
	o.add("map_keys("+histogram+")", &t.numbers)
	o.add("map_values("+histogram+")", &t.counts)
}

func (t *tally) all(yield func(int32, int64) bool) {
	counts := listOf(t.counts)
	for i, number := range listOf(t.numbers) {
		if !yield(number.(int32), int64(counts[i].(uint64))) {
			return
		}
	}
}

// listOf gives a scanned list, or nothing for NULL.
func listOf(scanned any) []any {
	list, _ := scanned.([]any)
	return list
}
