package pricing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"spangraph/internal/fault"
	"spangraph/internal/trace"
)

var (
	rateKeys  = []string{"input", "output", "cache_read", "cache_write"}
	entryKeys = slices.Concat([]string{"model", "provider", "from"}, rateKeys, []string{"tiers"})
	tierKeys  = slices.Concat([]string{"above"}, rateKeys)
)

// parse reads a price file, whose format is in docs/pricing.md.
func parse(name string, data []byte) (priceList, error) {
	r := reader{list: priceList{}, lines: map[datedKey]int{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); r.err == nil; {
		var document yaml.Node
		if r.err = decoder.Decode(&document); r.err == nil {
			for _, entry := range r.items(document.Content[0], `the file must be a list of prices, each starting with "- model:"`) {
				r.entry(entry)
			}
		}
	}
	if !errors.Is(r.err, io.EOF) {
		return nil, fault.New(fault.BadUserInput, "%s: %s", name, strings.TrimPrefix(r.err.Error(), "yaml: "))
	}
	for _, prices := range r.list {
		slices.SortFunc(prices, func(a, b price) int { return b.from.Compare(a.from) })
	}
	return r.list, nil
}

type datedKey struct {
	key
	from time.Time
}

// reader walks YAML nodes, because they know their lines. It keeps the first error and reads on.
type reader struct {
	list  priceList
	lines map[datedKey]int
	err   error
}

// fields are the values of a mapping node, by key.
type fields map[string]*yaml.Node

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
	}
}

func (r *reader) entry(node *yaml.Node) {
	f := r.fields(node, entryKeys, "model", "input", "output")
	if r.err != nil {
		return
	}
	p := price{from: r.day(f["from"]), rates: r.rates(f), tiers: r.tiers(f["tiers"])}
	provider := ""
	if f["provider"] != nil {
		provider = providerName(r.name(f["provider"]))
	}
	models := []*yaml.Node{f["model"]}
	if f["model"].Kind == yaml.SequenceNode && len(f["model"].Content) > 0 {
		models = f["model"].Content
	}
	for _, model := range models {
		k := key{provider, r.name(followed(model))}
		if line, ok := r.lines[datedKey{k, p.from}]; ok {
			r.fail(model, "%q already has a price for this provider and date, on line %d", k.model, line)
		}
		r.lines[datedKey{k, p.from}] = model.Line
		r.list[k] = append(r.list[k], p)
	}
}

func (r *reader) tiers(node *yaml.Node) []tier {
	if node == nil {
		return nil
	}
	var tiers []tier
	var previous int64
	for _, item := range r.items(node, "tiers must be a list") {
		f := r.fields(item, tierKeys, "above", "input", "output")
		if r.err != nil {
			return nil
		}
		t := tier{rates: r.rates(f)}
		if above := f["above"]; above.ShortTag() != "!!int" || above.Decode(&t.above) != nil || t.above <= previous {
			r.fail(above, "above must be a whole number of tokens over %d, not %q", previous, above.Value)
		}
		tiers, previous = append(tiers, t), t.above
	}
	return tiers
}

func (r *reader) rates(f fields) trace.Rates {
	rate := func(name string, fallback float64) float64 {
		node := f[name]
		if node == nil {
			return fallback
		}
		value := math.NaN() // which an empty value leaves in place
		if node.Decode(&value) != nil || math.IsNaN(value) || math.IsInf(value, 0) || value < 0 {
			r.fail(node, "%s must be US dollars per million tokens, as a number from 0 up, not %q", name, node.Value)
		}
		return value
	}
	input := rate("input", 0)
	return trace.Rates{Input: input, Output: rate("output", 0), CacheRead: rate("cache_read", input), CacheWrite: rate("cache_write", input)}
}

func (r *reader) day(node *yaml.Node) time.Time {
	if node == nil {
		return time.Time{}
	}
	day, err := time.Parse(time.DateOnly, node.Value)
	if err != nil {
		r.fail(node, "from must be a day such as 2026-11-01, not %q", node.Value)
	}
	return day
}

func (r *reader) name(node *yaml.Node) string {
	name := fold(node.Value)
	switch {
	case name == "" || node.ShortTag() == "!!null":
		r.fail(node, "a name is missing")
	case len(name) > maxNameBytes:
		r.fail(node, "a name may have %d bytes at most", maxNameBytes)
	case strings.Contains(name, "*"):
		r.fail(node, "%q would match nothing: names take no wildcards, so list them in full", name)
	}
	return name
}

func (r *reader) items(node *yaml.Node, complaint string) []*yaml.Node {
	if node.Kind != yaml.SequenceNode {
		r.fail(node, "%s", complaint)
		return nil
	}
	return node.Content
}

func (r *reader) fields(node *yaml.Node, allowed []string, required ...string) fields {
	node = followed(node)
	if node.Kind != yaml.MappingNode {
		r.fail(node, "expected the keys %s", strings.Join(required, ", "))
		return nil
	}
	f := fields{}
	for pair := range slices.Chunk(node.Content, 2) {
		name := pair[0].Value
		if !slices.Contains(allowed, name) {
			r.fail(pair[0], "unknown key %q: use %s", name, strings.Join(allowed, ", "))
		}
		if f[name] != nil {
			r.fail(pair[0], "%s is given twice", name)
		}
		f[name] = followed(pair[1])
	}
	for _, name := range required {
		if f[name] == nil {
			r.fail(node, "%s is missing", name)
		}
	}
	return f
}

// followed gives the node that a YAML alias stands for.
func followed(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}
