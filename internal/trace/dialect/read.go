package dialect

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"spangraph/internal/trace"
)

// Reading is one span while its facts are read.
type Reading struct {
	*trace.Facts
	Record *trace.Record
	events []trace.Event

	table     *Table
	present   keySet
	places    *[maxKeys]keyID // in values, of the keys that are present
	values    []any
	tokenKey  string // the first that is spelled like a count of input tokens
	annotated bool
	usage     usage

	documentKey  string
	lastDocument gjson.Result
}

func (r *Reading) read() {
	r.Dialect = r.table
	if r.annotated {
		r.Traits |= trace.Annotated
	}
	r.readKind()
	r.readOutcome()
	r.readOwners()
	if r.Kind == trace.KindTool {
		r.Tool = trace.ToolCall{Name: r.toolName(), CallID: r.text(ToolCallID)}
	}
	r.readCost()
	r.readCall()
	for _, d := range r.table.dialects {
		if d.Finish != nil {
			d.Finish(r)
		}
	}
	if !r.Tokens.Stated() {
		r.UnreadKey = r.tokenKey
	}
}

func (r *Reading) readKind() {
	for i := range r.table.kinds {
		kinds, label := &r.table.kinds[i], r.Record.Name
		if kinds.Key != "" {
			label = trace.AsText(r.from(&kinds.source))
		}
		if label != "" {
			if r.Kind = cmp.Or(kinds.Values[strings.ToLower(label)], kinds.Else); r.Kind != "" {
				break
			}
		}
	}
	for _, d := range slices.Backward(r.table.dialects) {
		if d.Kind != nil {
			r.Kind = d.Kind(r, r.Kind)
		}
	}
	r.Kind = cmp.Or(r.Kind, trace.KindOther)

	// The first two are an unspecified span and an internal one.
	if r.Kind == trace.KindOther && (slices.Index(trace.OtelKinds, r.Record.OtelKind) > 1 || r.first(Remote) != nil) {
		r.Traits |= trace.Remote
	}
}

// pause matches the exceptions with which frameworks wait for a person or pass control on, by their type
// or at the start of a message.
var pause = regexp.MustCompile(`^(?:[\w.]+\.)?(?:` + strings.Join(PauseTypes, "|") + `)(?:$|[(:\s])`)

// PauseIn gives as much of a message as marks a pause, which is mostly nothing.
func PauseIn(message string) string { return strings.TrimRight(pause.FindString(message), "(: \t\r\n") }

// PauseTypes are those of LangGraph, Pydantic AI, Strands, Genkit, LlamaIndex, Haystack and CrewAI.
var PauseTypes = []string{
	"GraphInterrupt", "NodeInterrupt", "ParentCommand", "ApprovalRequired", "CallDeferred", "InterruptException",
	"ToolInterruptError", "WaitingForEvent", "BreakpointException", "HumanFeedbackPending",
}

func (r *Reading) readOutcome() {
	r.Status, r.ErrorType = cmp.Or(r.Record.Status, trace.StatusUnset), r.text(ErrorType)
	if r.Status == trace.StatusUnset && r.ErrorType != "" || r.keyText(toolStatusKey) == "error" {
		r.Status = trace.StatusError
	}
	if r.Status == trace.StatusError {
		r.fail()
	}
}

// fail marks the span as failed, unless it only paused.
func (r *Reading) fail() {
	r.Status, r.ErrorType = trace.StatusError, cmp.Or(r.ErrorType, r.keyText(ExceptionTypeKey))
	var message string
	if r.ErrorType == "" {
		r.Traits |= trace.NeedsEvents
		for i := len(r.events) - 1; i >= 0 && r.ErrorType == ""; i-- { // earlier exceptions were handled
			r.ErrorType, message = r.events[i].Attributes.Text(ExceptionTypeKey), r.events[i].Attributes.Text(ExceptionMessageKey)
		}
		message = cmp.Or(r.Record.StatusMessage, message)
	}
	if pause.MatchString(r.ErrorType) || pause.MatchString(message) {
		r.Status, r.ErrorType = trace.StatusUnset, ""
	}
}

func (r *Reading) readOwners() {
	if r.Conversation = r.text(Conversation); r.Conversation == "" {
		if r.Conversation = r.text(Session); r.Conversation != "" && r.Kind == trace.KindOther {
			r.Traits |= trace.UnsureConversation
		}
	}
	r.Title = r.text(Title)
	r.setUser(r.text(UserID))

	id, name := r.text(AgentID), r.text(AgentName)
	if name == "" && id == "" && r.Kind.IsAgent() && r.table.Habits&AgentsAreModels == 0 {
		name = subjectOf(r.Record.Name)
	}
	r.Agent = trace.Agent{Key: cmp.Or(name, id), Name: name} // an id is often new for each run
	r.SubAgent = r.text(SubAgentName)
}

// setUser gives the same key whether the id or its hash was stored.
func (r *Reading) setUser(id string) {
	r.User = trace.User{Key: r.text(UserHash), ID: id}
	if id != "" {
		if hash := trace.Hash(id); r.User.Key == "" {
			r.User.Key = hash
		} else if hash != r.User.Key {
			r.User.Alias = hash
		}
	}
	if r.User.Key != "" {
		r.User.Name = r.text(UserName)
	}
}

func (r *Reading) nameAgent(name string) { r.Agent = trace.Agent{Key: name, Name: name} }

func (r *Reading) toolName() string {
	if name := r.text(ToolName); name != "" {
		return name
	}
	return subjectOf(r.Record.Name)
}

// maxCost is the greatest reported cost, in US dollars, that is believed.
const maxCost = 1e12

// readCost takes totals only, since emitters put other things under the keys of the smaller parts.
func (r *Reading) readCost() {
	for i := range r.table.fields[Cost] {
		from := &r.table.fields[Cost][i]
		cost, ok := amountOf(r.from(from), maxCost)
		if ok && (from.name != costAmountKey || strings.EqualFold(cmp.Or(r.keyText(costCurrencyKey), "USD"), "USD")) {
			r.ReportedCost, r.HasReportedCost = cost, cost > 0 || r.table.Habits&ZeroIsUnpriced == 0
			return
		}
	}
	if input, ok := amountOf(r.first(InputCost), maxCost); ok {
		output, ok := amountOf(r.first(OutputCost), maxCost)
		r.ReportedCost, r.HasReportedCost = input+output, ok
	}
}
