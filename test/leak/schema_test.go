package leak

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"spangraph/internal/trace"
	"spangraph/test/harness"
)

type typeRef struct {
	Kind, Name string
	OfType     *typeRef
}

func (r typeRef) name() string {
	if r.OfType != nil {
		return r.OfType.name()
	}
	return r.Name
}

type field struct {
	Name string
	Type typeRef
	Args []struct {
		Name         string
		Type         typeRef
		DefaultValue *string
	}
}

type definition struct {
	Name                      string
	Fields                    []field
	PossibleTypes, EnumValues []struct{ Name string }
}

// schema turns what introspection finds into queries, so that a new field is walked without being named here.
type schema struct {
	t     *testing.T
	types map[string]definition
	paths map[string]string // from Query to each type, with %s for its selection
}

func introspect(t *testing.T, client harness.Client) *schema {
	const ref = `type{kind name ofType{name ofType{name ofType{name}}}}`
	var types []definition
	reply := client.Query(t, `{__schema{types{name possibleTypes{name} enumValues{name} fields{name `+ref+` args{name defaultValue `+ref+`}}}}}`)
	if err := json.Unmarshal([]byte(reply.Get("__schema.types").Raw), &types); err != nil {
		t.Fatal(err)
	}
	s := &schema{t: t, types: map[string]definition{}, paths: map[string]string{"Query": "{%s}"}}
	for _, found := range types {
		if !strings.HasPrefix(found.Name, "__") {
			s.types[found.Name] = found
		}
	}

	// These are reached through lists, since the shortest path would lead to only one of each.
	queue := []string{"Query"}
	for _, name := range []string{"Trace", "Span", "Conversation", "Agent", "Tool", "User"} {
		s.paths[name] = fmt.Sprintf("{space{%ss(range:%s){nodes{%%s}}}}", strings.ToLower(name), wholeDay)
		queue = append(queue, name)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		reach := func(name, step string) {
			if s.paths[name] == "" && !s.isLeaf(name) {
				s.paths[name], queue = fmt.Sprintf(s.paths[queue[0]], step+"{%s}"), append(queue, name)
			}
		}
		for _, f := range s.types[queue[0]].Fields {
			reach(f.Type.name(), f.Name+s.arguments(f, nil)[0])
		}
		for _, member := range s.types[queue[0]].PossibleTypes {
			reach(member.Name, "... on "+member.Name)
		}
	}
	s.paths["GroupKey"] = fmt.Sprintf(s.paths["MetricRow"], "key{%s}") // a comparison's key has fewer dimensions
	return s
}

func (s *schema) isLeaf(name string) bool {
	return len(s.types[name].Fields)+len(s.types[name].PossibleTypes) == 0
}

const wholeDay = `{from:"2026-03-02",to:"2026-03-03"}`

// values gives what to try for an argument: by field and argument, or by argument. The
// first finds something of mine, and the others aim at what is not.
var values = map[string][]string{
	"traceId":                 quoted(traceID(1), traceID(3), traceID(5), traceID(6)),
	"spanId":                  quoted(spanID(4)),
	"conversationId":          quoted("common", "of-"+otherUser, "of-"+otherSpace),
	"agent.key":               quoted("common", "of-"+otherUser, "of-"+otherSpace),
	"tool.name":               quoted("common", "of-"+otherUser, "of-"+otherSpace),
	"user.key":                quoted(trace.Hash(me), trace.Hash(someone)),
	"attribute.key":           quoted(openKey),
	"node.id":                 quoted("none"), // walked apart, with every id that was seen
	"compare.groupBy":         {`{dimensions:[AGENT],attributes:[{key:"` + openKey + `"}]}`},
	"baseline":                {"{agentic:true}"},
	"candidate":               {"{hasError:true}"},
	"otherTraceId":            quoted(traceID(2), traceID(3), traceID(6)),
	"score.name":              quoted("common", "of-"+otherUser),
	"explainChange.measure":   {"COST", "LATENCY"},
	"compare.cases":           {`{key:"` + openKey + `"}`},
	"explainChange.candidate": {`{traceId:["` + traceID(1) + `"]}`},
	"p":                       {"90"},
	"bounds":                  {"[1]"},
	"range":                   {wholeDay},
}

func quoted(texts ...string) []string {
	for i, text := range texts {
		texts[i] = `"` + text + `"`
	}
	return texts
}

// arguments gives the argument lists with which to call a field. Those in fixed have that value.
func (s *schema) arguments(f field, fixed map[string]string) []string {
	lists := []string{""}
	for _, argument := range f.Args {
		typeName := argument.Type.name()
		required := argument.Type.Kind == "NON_NULL" && argument.DefaultValue == nil
		choices := slices.Concat(values[f.Name+"."+argument.Name], values[argument.Name])
		switch {
		case fixed[argument.Name] != "":
			choices = []string{fixed[argument.Name]}
		case len(choices) > 0:
		case strings.HasSuffix(typeName, "Grouping"):
			dimensions := s.enumValues(strings.Replace(typeName, "Grouping", "Dimension", 1))
			choices = []string{fmt.Sprintf(`{dimensions:%v,attributes:[{key:%q}],interval:DAY}`, dimensions, openKey)}
		case required:
			if choices = s.enumValues(typeName); len(choices) == 0 {
				s.t.Fatalf("add a value for %s(%s:) to the walk", f.Name, argument.Name)
			}
		}
		var longer []string
		for _, list := range lists {
			for _, choice := range choices {
				longer = append(longer, list+" "+argument.Name+":"+choice)
			}
		}
		if longer != nil {
			lists = longer
		}
	}
	for i, list := range lists {
		if list != "" {
			lists[i] = "(" + list + ")"
		}
	}
	return lists
}

func (s *schema) enumValues(name string) (names []string) {
	for _, value := range s.types[name].EnumValues {
		names = append(names, value.Name)
	}
	return names
}

// call selects a field, under an alias that says which field it is.
func (s *schema) call(typeName string, f field, fixed map[string]string, depth int) string {
	var calls []string
	for i, arguments := range s.arguments(f, fixed) {
		calls = append(calls, fmt.Sprintf("%s_%s_%d:%s%s", typeName, f.Name, i, f.Name, arguments))
		if !s.isLeaf(f.Type.name()) {
			calls = append(calls, "{"+s.selection(f.Type.name(), depth)+"}")
		}
	}
	return strings.Join(calls, " ")
}

// selection selects all fields of a type, and those of the objects up to depth below it.
func (s *schema) selection(typeName string, depth int) string {
	parts := []string{"__typename"}
	for _, member := range s.types[typeName].PossibleTypes {
		parts = append(parts, "... on "+member.Name+"{"+s.selection(member.Name, depth)+"}")
	}
	for _, f := range s.types[typeName].Fields {
		// What a connection or an aggregate holds is what leaks, so these steps are always taken.
		next := depth - 1
		if slices.Contains([]string{"nodes", "rows", "key"}, f.Name) {
			next = max(next, 0)
		}
		if f.Name == "key" && (typeName == "Cause" || typeName == "Insight") { // which no attribute groups
			parts = append(parts, typeName+"_key_0:key{model modelFamily agent{key name} tool{name}}")
		} else if s.isLeaf(f.Type.name()) || next >= 0 {
			parts = append(parts, s.call(typeName, f, nil, next))
		}
	}
	return strings.Join(parts, " ")
}

// walk gives a query for each type, with all its fields and the plain fields of what they lead to.
func (s *schema) walk() (queries []string) {
	for _, name := range slices.Sorted(maps.Keys(s.paths)) {
		if len(s.types[name].PossibleTypes) == 0 {
			queries = append(queries, fmt.Sprintf(s.paths[name], s.selection(name, 1)))
		}
	}
	return queries
}

// probe is a query whose answer depends on a secret.
type probe struct {
	query   string
	marker  string
	refused bool // without the scope; otherwise the field is just null
}

// probes aims every argument that names an attribute or searches at each kind of secret.
func (s *schema) probes() (probes []probe) {
	for _, typeName := range slices.Sorted(maps.Keys(s.paths)) {
		for _, f := range s.types[typeName].Fields {
			for _, argument := range f.Args {
				add := func(marker, value string) {
					call := s.call(typeName, f, map[string]string{argument.Name: value}, 0)
					probes = append(probes, probe{fmt.Sprintf(s.paths[typeName], call), marker, typeName != "Span"})
				}
				wrap := map[string]string{"SpanFilter": "{%s}", "TraceFilter": "{hasSpan:{%s}}", "ConversationFilter": "{hasTrace:{not:{not:{%s}}}}"}[argument.Type.name()]
				if wrap != "" {
					add(content, fmt.Sprintf(wrap, `text:"`+content+`"`))
					add(identity, fmt.Sprintf(wrap, `userId:["`+me+`"]`))
					if !strings.HasPrefix(wrap, "{hasTrace") {
						add(content, fmt.Sprintf(wrap, `under:{errorText:"`+content+`"}`))
					}
				}
				for _, secret := range [][2]string{{content, "exception.message"}, {identity, "user.email"}, {unknown, "note"}} {
					switch marker, key := secret[0], secret[1]; {
					case wrap != "":
						add(marker, fmt.Sprintf(wrap, fmt.Sprintf(`attributes:[{key:%q,prefix:%q}]`, key, marker)))
					case strings.HasSuffix(argument.Type.name(), "Grouping"):
						add(marker, fmt.Sprintf(`{attributes:[{key:%q,on:RESOURCE},{key:%q}]}`, key, openKey))
					case argument.Type.name() == "AttributeRef":
						add(marker, fmt.Sprintf(`{key:%q,on:INHERITED}`, key))
					case f.Name == "attribute" && argument.Name == "key" && typeName != "GroupKey":
						add(marker, `"`+key+`"`)
					case strings.HasSuffix(argument.Type.name(), "Filter"):
						s.t.Fatalf("add %s to the probes", argument.Type.name())
					}
				}
			}
		}
	}
	return probes
}
