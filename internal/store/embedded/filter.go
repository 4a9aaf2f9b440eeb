package embedded

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// scope is one use of the spans or traces table. Every condition that it makes is true or false, never NULL.
type scope struct {
	*statement
	subject query.Subject
	name    string

	// The attributes in use: their names, and the columns and joins that give them.
	attributes map[attributeUse]string
	computed   string
	joins      string

	// timed names the column of spans and texts that is known to be in the period, if one is.
	timed string
}

func (tx *transaction) newScope(of selection) *scope {
	return (&statement{selection: of, directory: tx.directory}).scope(of.subject, "start")
}

func (s *statement) scope(subject query.Subject, timed string) *scope {
	return &scope{statement: s, subject: subject, name: s.alias(), attributes: map[attributeUse]string{}, timed: timed}
}

// from gives the FROM and WHERE clauses. It must come after all else, which may add attributes.
func (s *scope) from(conditions ...string) string {
	return fmt.Sprintf("FROM (SELECT *%s FROM %s) %s%s WHERE %s",
		s.computed, s.subject, s.name, s.joins, strings.Join(append(conditions, s.within(s.name)), " AND "))
}

// within limits a table to the spaces and the period.
func (s *scope) within(table string) string {
	condition := s.oneOf(table+".space", s.spaces)
	if s.timed == "" {
		return condition
	}
	return fmt.Sprintf("%s AND %s.%s >= %s AND %[2]s.%[3]s < %[5]s", condition, table, s.timed,
		s.bind(s.period.From.UnixMilli(), "BIGINT"), s.bind(s.period.To.UnixMilli(), "BIGINT"))
}

func (s *scope) column(name string) string { return s.name + `."` + name + `"` }

func (s *scope) field(field query.Field) string {
	if slices.Contains(traceFields, field) || s.subject == query.Spans && slices.Contains(spanFields, field) {
		return s.column(string(field))
	}
	return "''"
}

func (s *scope) numberOf(number query.Number) string {
	if number == query.Start || slices.Contains(numbers, number) {
		return s.column(string(number))
	}
	return "NULL::DOUBLE"
}

// condition is true of the rows that match, provided that they are not undecided.
func (s *scope) condition(filter query.Filter) string {
	switch f := filter.(type) {
	case nil:
		return "true"
	case query.All:
		return combine(f, s.condition, " AND ", "true")
	case query.Any:
		return combine(f, s.condition, " OR ", "false")
	case query.Not:
		return "NOT (" + s.condition(f.Filter) + ")"
	case query.In:
		return s.in(f)
	case query.Prefix:
		return s.prefix(s.field(f.Field), f.Text)
	case query.Compare:
		return s.compare(s.numberOf(f.Number), f.Operator, f.Value)
	case query.HasAttribute:
		return s.attribute(f.Attribute, groupingPart) + " IS NOT NULL"
	case query.AttributeIn:
		return orFalse(fmt.Sprintf("list_has_any(string_split(%s, %s), %s)", s.attribute(f.Attribute, elementsPart), s.text(elementSeparator), s.texts(f.Texts)))
	case query.AttributePrefix:
		if strings.ContainsAny(f.Text, separators) {
			return "false"
		}
		return orFalse(fmt.Sprintf("contains(%s || %s, %s)", s.text(elementSeparator), s.attribute(f.Attribute, elementsPart), s.text(elementSeparator+f.Text)))
	case query.AttributeCompare:
		return s.compare(s.attribute(f.Attribute, numberPart), f.Operator, f.Value)
	case query.HasContent:
		if s.subject == query.Traces {
			return "false"
		}
		return orFalse(s.column("has_content"))
	case query.Text:
		return s.search(content.Fold(f.Needle))
	case query.HasSpan:
		return s.hasSpan(func(span *scope) string { return span.condition(f.Filter) })
	}
	panic(fmt.Sprintf("the embedded store lacks filter %T", filter))
}

func combine(filters []query.Filter, compile func(query.Filter) string, operator, ofNone string) string {
	var conditions []string
	for _, filter := range filters {
		if condition := compile(filter); condition != ofNone {
			conditions = append(conditions, condition)
		}
	}
	if len(conditions) == 0 {
		return ofNone
	}
	return "(" + strings.Join(conditions, operator) + ")"
}

func orFalse(condition string) string { return "coalesce(" + condition + ", false)" }

// in also names the chunks that can match, where it can. Their ids tell DuckDB which rows to read, as
// random trace and conversation ids cannot.
func (s *scope) in(filter query.In) string {
	texts := columnTexts(filter.Values)
	condition := s.oneOf(s.field(filter.Field), texts)
	var keys []int64
	switch {
	case condition == "false":
		return condition
	case filter.Field == query.TraceID && len(s.spaces) == 1:
		for _, id := range filter.Values {
			keys = append(keys, hashOf(trace.Ref{Space: s.spaces[0], TraceID: id}))
		}
		return fmt.Sprintf("(%s AND %s)", condition, s.inChunks(s.directory.find(keys), s.directory.newChunks(keys)))
	case filter.Field != query.Conversation:
		return condition
	}

	for _, text := range texts {
		keys = append(keys, conversationKey(text))
	}
	older, upTo := s.directory.find(keys), s.directory.upTo
	if first := slices.Min(append(older, upTo)); upTo-first < 4*s.directory.step { // reading all from there is cheaper than a join
		return fmt.Sprintf("(%s AND %s >= %d)", condition, s.column("trace"), first)
	}
	newer := fmt.Sprintf("SELECT trace FROM traces WHERE trace >= %d AND %s", upTo, s.oneOf("conversation", texts))
	return fmt.Sprintf("(%s AND %s)", condition, s.inChunks(older, newer))
}

func (s *scope) inChunks(ids []int64, orSelected string) string {
	return fmt.Sprintf("%s IN (SELECT unnest(%s) UNION ALL %s)", s.column("trace"), listLiteral(ids), orSelected)
}

// columnTexts leaves out the empty text, which matches nothing.
func columnTexts(values []string) (texts []string) {
	for _, value := range values {
		if value != "" {
			texts = append(texts, columnText(value))
		}
	}
	return texts
}

func (s *scope) prefix(column, text string) string {
	if text == "" { // the subquery below would keep DuckDB from stopping early in a page
		return column + " <> ''"
	}
	return orFalse(fmt.Sprintf(`CASE WHEN starts_with(%s, %s) THEN %[1]s IN (SELECT %[2]s || id FROM labels WHERE starts_with(text, %[3]s))
		ELSE %[1]s <> '' AND starts_with(%[1]s, %[3]s) END`, column, s.text(labelMark), s.text(text)))
}

func (s *scope) compare(value string, operator query.Operator, bound float64) string {
	if !slices.Contains([]query.Operator{query.Above, query.AtLeast, query.Below}, operator) {
		operator = query.AtMost
	}
	// To DuckDB, NaN is the greatest number.
	return fmt.Sprintf("(%s IS NOT NULL AND %[1]s %s %s AND %t)", value, operator, s.number(bound), !math.IsNaN(bound))
}

func (s *scope) search(needle string) string {
	if s.subject == query.Traces || needle == "" {
		return strconv.FormatBool(s.subject == query.Spans)
	}
	return fmt.Sprintf("EXISTS (FROM texts WHERE texts.trace = %s AND texts.position = %s AND %s AND contains(texts.text, %s))",
		s.column("trace"), s.column("position"), s.within("texts"), s.text(needle))
}

func (s *scope) hasSpan(compile func(*scope) string) string {
	timed := ""
	if s.subject == query.Traces {
		timed = "trace_start"
	}
	span := s.scope(query.Spans, timed)
	condition := compile(span)
	if condition == "false" {
		return condition
	}
	return fmt.Sprintf("%s IN (SELECT %s %s)", s.column("trace"), span.column("trace"), span.from(condition))
}
