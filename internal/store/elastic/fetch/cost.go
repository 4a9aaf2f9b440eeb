package fetch

import (
	"fmt"
	"slices"

	"spangraph/internal/store/elastic/stream"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// A field's first value fixes its type. After a cost of 0, Elasticsearch indexes 0.75 as 0, and only a stored _source keeps it.

func (r *Reader) costKeys() []string {
	whole, _ := r.Dialects.Sources(dialect.Cost, dialect.InputCost, dialect.OutputCost)
	return whole
}

// integerCosts lists the fields of costs that some index has mapped as an integer.
func (r *Reader) integerCosts(m *stream.Mapping) []string {
	return slices.DeleteFunc(stream.FieldsOf(r.costKeys()...), func(field string) bool { return !m.Sometimes(field, stream.IntegerTypes...) })
}

// eachDoubtfulCost visits the costs that are whole numbers in a _source that may be synthetic.
func (r *Reader) eachDoubtfulCost(g gathered, visit func(d *documents, record *trace.Record, key string)) {
	keys := r.costKeys()
	for _, d := range g {
		for i := 0; i < len(d.records) && d.maybeSynthetic; i++ {
			for _, key := range keys {
				if _, whole := d.records[i].Attributes[key].(int64); whole {
					visit(d, &d.records[i], key)
				}
			}
		}
	}
}

func (r *Reader) statesWholeCost(g gathered) (found bool) {
	r.eachDoubtfulCost(g, func(*documents, *trace.Record, string) { found = true })
	return found
}

// dropTruncatedCosts leaves such calls to be estimated.
func (r *Reader) dropTruncatedCosts(m *stream.Mapping, g gathered) {
	fields := r.integerCosts(m)
	r.eachDoubtfulCost(g, func(d *documents, record *trace.Record, key string) {
		if slices.Contains(fields, stream.AttributePrefix+key) {
			delete(record.Attributes, key)
			d.warnings = append(d.warnings, trace.Warning{Code: trace.WarnTruncatedCost, SpanID: record.SpanID, Message: fmt.Sprintf(
				"Elasticsearch has mapped %.200q as an integer and lost its cents, so the cost is estimated instead. "+
					"Map it as a double, and roll the stream over.", key)})
		}
	})
}
