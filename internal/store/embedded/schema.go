package embedded

import (
	"fmt"
	"strings"

	"spangraph/internal/query"
)

// derivedVersion goes up when the derived tables, or what package query gives for them, change.
const derivedVersion = 6

// keptSchema and piecesSchema hold what was received, which is all that the format version covers.
//
// A chunk is what one trace gained in one commit. Ids ascend, so a lookup by id reads one row group.
// An origin is a resource or a scope, which many chunks share.
const keptSchema = `
CREATE TABLE IF NOT EXISTS settings (derived_by VARCHAR NOT NULL);
CREATE TABLE IF NOT EXISTS origins (id BIGINT NOT NULL, space VARCHAR NOT NULL, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS chunks (
	id BIGINT NOT NULL,
	hash BIGINT NOT NULL,      -- of the space and trace id, and much faster to scan
	space VARCHAR NOT NULL,
	trace_id VARCHAR NOT NULL,
	new_spans BIGINT NOT NULL, -- span ids that no earlier chunk has
	size BIGINT NOT NULL,      -- roughly, in memory
	latest BIGINT,             -- the last time of its spans, in milliseconds
	received BIGINT NOT NULL,
	origins BIGINT[] NOT NULL,
	marks BLOB NOT NULL USING COMPRESSION uncompressed
)`

// traceTables are the derived tables whose column "trace" is the id of one of the trace's chunks.
var traceTables = []string{"traces", "spans", "names", "texts", "stale"}

// The fields and numbers have a column each, in this order. Start is apart as a whole number, by
// which alone DuckDB can read the newest row groups first and skip the rest.
var (
	traceFields = []query.Field{
		query.Space, query.TraceID, query.Service, query.Name, query.Status, query.Agent, query.User, query.SoleUser, query.Conversation,
	}
	spanFields = append(traceFields[:len(traceFields):len(traceFields)],
		query.Kind, query.ErrorType, query.Model, query.ModelFamily, query.Dialect, query.RequestModel, query.Provider, query.Tool)
	numbers = []query.Number{query.End, query.Duration, query.TotalTokens, query.Cost, query.ErrorCount}
)

const figureColumns = `input BIGINT, output BIGINT, cache_read BIGINT, cache_write BIGINT, reasoning BIGINT,
	unknown_calls BIGINT, reported DOUBLE, estimated DOUBLE, allocated DOUBLE, unpriced_calls BIGINT`

// derivedSchema replaces the derived tables with empty ones. Text is NOT NULL because the appender
// would store invalid UTF-8 as NULL without a word.
func derivedSchema() string {
	return `
CREATE OR REPLACE TABLE traces (` + rowColumns(traceFields) + `,
	duration_ns BIGINT, has_root BOOLEAN, span_count BIGINT, model_calls BIGINT, tool_calls BIGINT, title VARCHAR NOT NULL);
CREATE OR REPLACE TABLE spans (` + rowColumns(spanFields) + `,
	keys BLOB, span_id VARCHAR NOT NULL, position BIGINT, trace_start BIGINT, has_content BOOLEAN);
CREATE OR REPLACE TABLE names (trace BIGINT, space VARCHAR, start BIGINT, naming BIGINT, key VARCHAR NOT NULL, text VARCHAR NOT NULL);
CREATE OR REPLACE TABLE texts (trace BIGINT, position BIGINT, space VARCHAR, start BIGINT, trace_start BIGINT,
	text VARCHAR NOT NULL USING COMPRESSION zstd);
CREATE OR REPLACE TABLE resources (id BIGINT, attributes VARCHAR NOT NULL);
CREATE OR REPLACE TABLE labels (id BIGINT, text VARCHAR NOT NULL);
CREATE OR REPLACE TABLE stale (trace BIGINT, space VARCHAR, trace_id VARCHAR, since BIGINT)`
}

// rowColumns are those that spans and traces share.
func rowColumns(fields []query.Field) string {
	var columns strings.Builder
	columns.WriteString("trace BIGINT, resource BIGINT, start BIGINT NOT NULL, ")
	for _, field := range fields {
		fmt.Fprintf(&columns, "%q VARCHAR NOT NULL, ", field)
	}
	for _, number := range numbers {
		fmt.Fprintf(&columns, "%q DOUBLE, ", number)
	}
	return columns.String() + figureColumns + ", attributes VARCHAR NOT NULL"
}
