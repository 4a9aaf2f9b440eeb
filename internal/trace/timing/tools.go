package timing

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strconv"
	"strings"

	"spangraph/internal/trace"
	"spangraph/internal/trace/content"
)

// Repeats gives each set of calls to one tool with equal arguments, in order of start.
func Repeats(t *trace.Trace) [][]*trace.Span {
	if t.ContentWithheld {
		return nil
	} else if t.KnownRepeats != nil {
		return t.KnownRepeats
	}
	groups := groupTools(t, func(tool *trace.Span) (string, bool) {
		if content.Gap(tool) != "" {
			return "", false
		}
		recorded := content.Of(tool)
		if recorded == nil || recorded.ToolArguments == nil || tool.Tool.Name == trace.AnonymousName {
			return "", false
		}
		digest := sha256.New()
		writeValue(digest, recorded.ToolArguments)
		return string(digest.Sum(nil)) + tool.Tool.Name, true
	})
	return slices.DeleteFunc(groups, func(calls []*trace.Span) bool { return len(calls) == 1 })
}

// repeatedTools gives each set the time of all but its first call.
func repeatedTools(t *trace.Trace) []Finding {
	var findings []Finding
	for _, calls := range Repeats(t) {
		lead := fmt.Sprintf("Tool %q was called %d times with the same arguments. Repeating it took", calls[0].Tool.Name, len(calls))
		findings = append(findings, newFinding(t, RepeatedToolCall, calls, covered(calls[1:], t.Start, t.End()), lead))
	}
	return findings
}

// failedTools reports the failed calls of each tool.
func failedTools(t *trace.Trace) []Finding {
	groups := groupTools(t, func(tool *trace.Span) (string, bool) {
		return tool.Tool.Name, tool.Status == trace.StatusError
	})
	var findings []Finding
	for _, calls := range groups {
		lead := fmt.Sprintf("Tool %q failed after", calls[0].Tool.Name)
		if len(calls) > 1 {
			lead = fmt.Sprintf("Tool %q failed %d times, which took", calls[0].Tool.Name, len(calls))
		}
		findings = append(findings, newFinding(t, FailedToolCall, calls, covered(calls, t.Start, t.End()), lead))
	}
	return findings
}

// groupTools groups the tool calls that have a key. Groups and their members are in order of start.
func groupTools(t *trace.Trace, keyOf func(*trace.Span) (string, bool)) [][]*trace.Span {
	var groups [][]*trace.Span
	place := map[string]int{}
	for _, tool := range content.OfKind(t.Spans, trace.KindTool) {
		key, ok := keyOf(tool)
		if !ok {
			continue
		}
		if _, seen := place[key]; !seen {
			place[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[place[key]] = append(groups[place[key]], tool)
	}
	return groups
}

// writeValue writes equal bytes for equal JSON values, whatever their key order and however many
// zeros end a fraction. Package content bounds the depth.
func writeValue(to hash.Hash, value any) {
	write := func(text string) { to.Write([]byte(text + ",")) }
	switch value := value.(type) {
	case map[string]any:
		write("{")
		for _, key := range slices.Sorted(maps.Keys(value)) {
			write(strconv.Quote(key))
			writeValue(to, value[key])
		}
		write("}")
	case []any:
		write("[")
		for _, item := range value {
			writeValue(to, item)
		}
		write("]")
	case json.Number:
		digits := value.String()
		if strings.Contains(digits, ".") && !strings.ContainsAny(digits, "eE") {
			digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
		}
		write(digits)
	default:
		write(fmt.Sprintf("%#v", value))
	}
}
