package dialect

import (
	"strings"

	"spangraph/internal/trace"
)

// Content says where an emitter keeps something that was said. Package content reads it.
type Content struct {
	Key    string // "llm.*.messages" has any word in the place of the *
	Use    Use
	Form   Form
	Spread Spread

	Path string     // the field of the document that holds it
	Kind trace.Kind // limits it to spans of this kind
	// OnParent finds it on the span's parent. With a CallIDKey it is in the event there that has the tool's call id.
	OnParent  bool
	CallIDKey string
}

// Use says what a value is read as.
type Use uint8

// The uses. Search reads those up to EventField.
const (
	Input Use = iota
	Output
	Arguments
	Result
	Instructions
	ReplyText // with the next two, one reply that is spread over several keys
	ReplyReasoning
	ReplyToolCalls
	History     // all of a run's messages, the reply included
	EventList   // the same as a list of message events
	FinalResult // the reply that goes with a History
	EventField  // a field of an event that carries one message
	Definitions
	Description
	Parameters // the schema of a tool's arguments, on the span of its use
	Withheld   // content that nothing reads
)

// Form says how a value is laid out.
type Form uint8

// The forms.
const (
	Messages Form = iota // JSON; anything else is shown raw
	Text                 // JSON, or the text of one message
	Anything             // whatever a function took or returned; on a tool span, its arguments or result
	Data                 // never messages, such as a query or documents
	Literal              // messages or their parts, as a Python literal
)

// Spread says whether a value can be spread over longer keys, such as `key.0.role`.
type Spread uint8

// The spreads.
const (
	Dotted  Spread = iota // by Elasticsearch, when it meets an object under a key that it knows as text
	Indexed               // by the emitter, with numbers for the places in a list
	Whole
)

func withheld(names ...string) (all []Content) {
	for _, name := range names {
		all = append(all, Content{Key: name, Use: Withheld})
	}
	return all
}

// ContentKeys finds content by an attribute's name.
type ContentKeys struct {
	// ByUse is in order of precedence: the first with a value wins.
	ByUse    [Withheld + 1][]*Content
	OnParent bool // of some

	byName   map[string]*Content
	longest  int
	wildcard bool
}

func (c *ContentKeys) add(all []Content) {
	if c.byName == nil {
		c.byName = map[string]*Content{}
	}
	for i := range all {
		key := &all[i]
		c.ByUse[key.Use] = append(c.ByUse[key.Use], key)
		c.longest, c.wildcard = max(c.longest, len(key.Key)), c.wildcard || strings.Contains(key.Key, "*")
		c.OnParent = c.OnParent || key.OnParent
		if earlier := c.byName[key.Key]; earlier == nil || earlier.Use == Withheld {
			c.byName[key.Key] = key
		}
	}
}

// addNamespaced adds the keys that mean the same on any span, which applications copy, unless they are there.
func (c *ContentKeys) addNamespaced(all []Content) {
	for i, key := range all {
		if strings.ContainsAny(key.Key, ".:") && !strings.Contains(key.Key, "*") && key.Kind == "" && c.byName[key.Key] == nil {
			c.add(all[i : i+1])
		}
	}
}

// Find gives the key that an attribute's name is or lies below, and the path from there.
func (c *ContentKeys) Find(name string) (found *Content, path string) {
	if exact := c.byName[name]; exact != nil {
		return exact, ""
	}
	head := name[:min(len(name), c.longest+1)]
	for dot := strings.LastIndexByte(head, '.'); dot > 0; dot = strings.LastIndexByte(head[:dot], '.') {
		above := c.byName[name[:dot]]
		if above == nil || above.Spread == Whole || above.Use != EventField && IsBare(above.Key) {
			continue
		}
		// gen_ai.prompt.name and its like are labels, not messages.
		if path = name[dot+1:]; path == "" || above.Spread == Indexed && above.Form != Messages && above.Form != Data && (path[0] < '0' || path[0] > '9') {
			break
		}
		return above, path
	}
	if c.wildcard {
		return c.byName[starred(name)], ""
	}
	return nil, ""
}

// starred puts a * for the middle word of a name of three.
func starred(name string) string {
	first, rest, _ := strings.Cut(name, ".")
	if _, last, ok := strings.Cut(rest, "."); ok && !strings.Contains(last, ".") {
		return first + ".*." + last
	}
	return ""
}
