package fetch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// A field's first value fixes its type. After a cost or a score of 0, Elasticsearch indexes 0.75 as 0, and only a stored _source keeps it.

// amountKeys gives the test for the keys of those.
func (r *Reader) amountKeys() func(key string) bool {
	costs, _ := r.Dialects.Sources(dialect.Cost, dialect.InputCost, dialect.OutputCost)
	return func(key string) bool {
		_, _, field := dialect.Annotation(key)
		return field == "score" || slices.Contains(costs, key)
	}
}

// integerAmounts lists the fields of amounts that some index has mapped as an integer.
func (r *Reader) integerAmounts(m *stream.Mapping) []string {
	isAmount := r.amountKeys()
	return slices.DeleteFunc(slices.Clone(m.Fields), func(field string) bool {
		return !m.Sometimes(field, stream.IntegerTypes...) || !isAmount(strings.TrimPrefix(field, stream.AttributePrefix))
	})
}

// eachDoubtfulAmount visits the amounts that are whole numbers in a _source that may be synthetic.
func (r *Reader) eachDoubtfulAmount(g gathered, visit func(d *documents, record *trace.Record, key string)) {
	isAmount := sync.OnceValue(r.amountKeys)
	for _, d := range g {
		for i := 0; i < len(d.records) && d.maybeSynthetic; i++ {
			for _, key := range slices.Sorted(maps.Keys(d.records[i].Attributes)) {
				if _, whole := d.records[i].Attributes[key].(int64); whole && isAmount()(key) {
					visit(d, &d.records[i], key)
				}
			}
		}
	}
}

// dropTruncated leaves such calls to be estimated, and such scores without a value.
func (r *Reader) dropTruncated(ctx context.Context, g gathered) (err error) {
	fields := sync.OnceValue(func() []string {
		var m *stream.Mapping
		if m, err = r.Mapping(ctx, r.Traces); err != nil {
			return nil
		}
		return r.integerAmounts(m)
	})
	r.eachDoubtfulAmount(g, func(d *documents, record *trace.Record, key string) {
		if !slices.Contains(fields(), stream.AttributePrefix+key) {
			return
		}
		delete(record.Attributes, key)
		code, outcome := trace.WarnTruncatedCost, "its cents, so the cost is estimated instead"
		if _, _, field := dialect.Annotation(key); field != "" {
			code, outcome = trace.WarnTruncatedScore, "its decimals, so the score has no value"
		}
		d.warnings = append(d.warnings, trace.Warning{Code: code, SpanID: record.SpanID, Message: fmt.Sprintf(
			"Elasticsearch has mapped %.200q as an integer and lost %s. Map it as a double, and roll the stream over.", key, outcome)})
	})
	return err
}
