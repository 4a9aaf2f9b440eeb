package dialect

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"spangraph/internal/trace"
	"spangraph/internal/yamlfile"
)

// maxOwnKeys is what a file may add to the built-in keys, within maxKeys.
const maxOwnKeys = 256

var (
	dialectName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)

	ownKinds = []trace.Kind{
		trace.KindModel, trace.KindEmbedding, trace.KindTool, trace.KindAgent, trace.KindRetrieval, trace.KindWorkflow,
		trace.KindEvaluator, trace.KindGuardrail, trace.KindOther,
	}
	ownContent = map[string]Content{
		"input": {Use: Input, Form: Anything}, "output": {Use: Output, Form: Anything}, "instructions": {Use: Instructions, Form: Text},
	}
)

// Load gives the built-in dialects, after those of the file at this path unless it is empty. The file's
// format is in docs/emitters.md.
func Load(path string, costAttributes []string) (*Set, error) {
	if len(costAttributes) > maxOwnKeys/4 {
		return nil, fmt.Errorf("give up to %d cost attributes", maxOwnKeys/4)
	} else if path == "" {
		return New(nil, costAttributes), nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read dialects: %w", err)
	}
	var f file
	if err := f.Each(path, data, `the file must be a list of dialects, each starting with "- name:"`, f.entry); err != nil {
		return nil, err
	}
	return New(f.dialects, costAttributes), nil
}

type file struct {
	yamlfile.Reader
	dialects []*Dialect
	keys     int
}

func (f *file) entry(node *yaml.Node) {
	fields := f.Fields(node, []string{"name", "match", "kinds", "keys", "content", "structure", "cache_apart"}, "name")
	if f.Failed() {
		return
	}
	d := &Dialect{Name: f.name(fields["name"]), Keys: f.fieldKeys(fields["keys"]), Content: f.content(fields["content"]), Structure: f.texts(fields["structure"])}
	d.Title, d.Marks, d.Kinds = d.Name, f.marks(fields["match"]), f.kinds(fields["kinds"])

	counts := slices.Concat(d.Keys[InputTokens], d.Keys[UsageObject])
	if fields["kinds"] == nil { // a span with the model or its tokens is a call
		for _, key := range slices.Concat(d.Keys[RequestModel], counts) {
			d.Kinds = append(d.Kinds, Kinds{Key: key, Else: trace.KindModel})
		}
	}
	if d.Marks == nil {
		f.markByKeys(d, node)
	}
	if apart := fields["cache_apart"]; apart != nil {
		var isApart bool
		if apart.Decode(&isApart) != nil {
			f.Fail(apart, "cache_apart must be true or false, not %q", apart.Value)
		} else if isApart {
			d.CacheApartAt = []string{anyProvider}
		}
	}
	if f.keys += len(d.readKeys(true)); f.keys > maxOwnKeys {
		f.Fail(node, "the file names more than the limit of %d keys", maxOwnKeys)
	}
	f.dialects = append(f.dialects, d)
}

// markByKeys lets a dialect without a match claim the spans that have one of its keys. Bare keys claim none.
func (f *file) markByKeys(d *Dialect, node *yaml.Node) {
	for _, key := range d.readKeys(true) {
		if !IsBare(key) && !Builtin.Plain().classes.figures.has(key) {
			d.Marks = append(d.Marks, Mark{Key: key})
		}
	}
	if d.Marks == nil {
		f.Fail(node, "match is missing, and no key is distinctive enough to tell the dialect's spans by")
	}
}

func (f *file) name(node *yaml.Node) string {
	if !dialectName.MatchString(node.Value) {
		f.Fail(node, "a name must be up to 64 of a-z, 0-9, ., _ and -, not %q", node.Value)
	}
	if slices.ContainsFunc(slices.Concat(f.dialects, Builtin.All()), func(d *Dialect) bool { return d.Name == node.Value }) {
		f.Fail(node, "there is already a dialect named %q", node.Value)
	}
	return node.Value
}

func (f *file) text(node *yaml.Node) string {
	if node == nil {
		return ""
	}
	if node.Kind != yaml.ScalarNode || node.ShortTag() == "!!null" || attributeOf(node.Value) == "" {
		f.Fail(node, "a key or a name is missing")
	}
	return node.Value
}

func (f *file) texts(node *yaml.Node) (texts []string) {
	if node != nil {
		for _, item := range yamlfile.OneOrMore(node) {
			texts = append(texts, f.text(item))
		}
	}
	return texts
}

func (f *file) key(node *yaml.Node) string {
	key := f.text(node)
	if strings.Contains(attributeOf(key), "*") {
		f.Fail(node, "%q would match nothing: keys take no wildcards, so list them in full", key)
	}
	return key
}

func (f *file) marks(node *yaml.Node) (marks []Mark) {
	if node == nil {
		return nil
	}
	for _, item := range yamlfile.OneOrMore(node) {
		fields := f.Fields(item, []string{"scope", "name", "key", "value"})
		mark := Mark{Scope: f.text(fields["scope"]), Name: f.text(fields["name"]), Key: f.key(fields["key"]), Value: f.text(fields["value"])}
		if mark == (Mark{}) || mark.Value != "" && mark.Key == "" || strings.Contains(mark.Key, "#") {
			f.Fail(item, "a match needs a scope, a name or a whole key, and a value needs its key")
		}
		marks = append(marks, mark)
	}
	return marks
}

func (f *file) kinds(node *yaml.Node) (all []Kinds) {
	if node == nil {
		return nil
	}
	for _, item := range yamlfile.OneOrMore(node) {
		fields := f.Fields(item, []string{"kind", "key", "value", "name"}, "kind")
		if f.Failed() {
			return nil
		}
		kinds, kind := Kinds{Key: f.key(fields["key"]), Values: map[string]trace.Kind{}}, trace.Kind(strings.ToUpper(fields["kind"].Value))
		if !slices.Contains(ownKinds, kind) {
			f.Fail(fields["kind"], "unknown kind %q: use one of %v", fields["kind"].Value, ownKinds)
		}
		if (kinds.Key == "") == (fields["name"] == nil) || kinds.Key == "" && fields["value"] != nil {
			f.Fail(item, "a kind needs either a key, with or without a value, or a name")
		}
		for _, value := range slices.Concat(f.texts(fields["value"]), f.texts(fields["name"])) {
			kinds.Values[strings.ToLower(value)] = kind
		}
		if len(kinds.Values) == 0 {
			kinds.Else = kind
		}
		all = append(all, kinds)
	}
	return all
}

func (f *file) fieldKeys(node *yaml.Node) map[Field][]string {
	keys := map[Field][]string{}
	if node != nil {
		for name, value := range f.Fields(node, slices.Sorted(maps.Keys(fieldNames))) {
			for _, item := range yamlfile.OneOrMore(value) {
				keys[fieldNames[name]] = append(keys[fieldNames[name]], f.key(item))
			}
		}
	}
	return keys
}

func (f *file) content(node *yaml.Node) (all []Content) {
	if node == nil {
		return nil
	}
	names := slices.Sorted(maps.Keys(ownContent))
	fields := f.Fields(node, names)
	for _, name := range names {
		if fields[name] == nil {
			continue
		}
		for _, item := range yamlfile.OneOrMore(fields[name]) {
			content := ownContent[name]
			content.Key, content.Path, _ = strings.Cut(f.key(item), "#")
			all = append(all, content)
		}
	}
	return all
}
