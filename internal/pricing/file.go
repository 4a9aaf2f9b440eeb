package pricing

import (
	"math"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"spangraph/internal/models"
	"spangraph/internal/trace"
	"spangraph/internal/yamlfile"
)

var (
	rateKeys  = []string{"input", "output", "cache_read", "cache_write", "cache_write_1h", "audio_input", "audio_cache_read", "audio_output", "web_search"}
	entryKeys = slices.Concat([]string{"model", "provider", "service_tier", "from"}, rateKeys, []string{"tiers"})
	tierKeys  = slices.Concat([]string{"above"}, rateKeys)
)

// parse reads a price file, whose format is in docs/pricing.md.
func parse(name string, data []byte) (priceList, error) {
	r := reader{list: priceList{}, lines: map[datedKey]int{}}
	if err := r.Each(name, data, `the file must be a list of prices, each starting with "- model:"`, r.entry); err != nil {
		return nil, err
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

type reader struct {
	yamlfile.Reader
	list  priceList
	lines map[datedKey]int
}

func (r *reader) entry(node *yaml.Node) {
	f := r.Fields(node, entryKeys, "model", "input", "output")
	if r.Failed() {
		return
	}
	p := price{from: r.day(f["from"]), rates: r.rates(f), tiers: r.tiers(f["tiers"])}
	provider := ""
	if f["provider"] != nil {
		provider = providerName(r.name(f["provider"]))
	}
	var serviceTier string
	if f["service_tier"] != nil {
		serviceTier = tierName(r.name(f["service_tier"]))
	}
	for _, model := range yamlfile.OneOrMore(f["model"]) {
		k := key{Provider: provider, Model: r.name(model), ServiceTier: serviceTier}
		if line, ok := r.lines[datedKey{k, p.from}]; ok {
			r.Fail(model, "%q already has a price for this provider and date, on line %d", k.Model, line)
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
	for _, item := range r.Items(node, "tiers must be a list") {
		f := r.Fields(item, tierKeys, "above", "input", "output")
		if r.Failed() {
			return nil
		}
		t := tier{rates: r.rates(f)}
		if above := f["above"]; above.ShortTag() != "!!int" || above.Decode(&t.above) != nil || t.above <= previous {
			r.Fail(above, "above must be a whole number of tokens over %d, not %q", previous, above.Value)
		}
		tiers, previous = append(tiers, t), t.above
	}
	return tiers
}

func (r *reader) rates(f yamlfile.Fields) trace.Rates {
	rate := func(name string, fallback float64) float64 {
		node := f[name]
		if node == nil {
			return fallback
		}
		value := math.NaN() // which an empty value leaves in place
		if node.Decode(&value) != nil || math.IsNaN(value) || math.IsInf(value, 0) || value < 0 {
			unit := "million tokens"
			if name == "web_search" {
				unit = "thousand searches"
			}
			r.Fail(node, "%s must be US dollars per %s, as a number from 0 up, not %q", name, unit, node.Value)
		}
		return value
	}
	optional := func(name string) *float64 {
		if f[name] == nil {
			return nil
		}
		return new(rate(name, 0))
	}
	input := rate("input", 0)
	return trace.Rates{
		Input: input, Output: rate("output", 0), CacheRead: rate("cache_read", input), CacheWrite: rate("cache_write", input),
		HourCacheWrite: optional("cache_write_1h"), WebSearch: optional("web_search"),
		AudioInput: optional("audio_input"), AudioCacheRead: optional("audio_cache_read"), AudioOutput: optional("audio_output"),
	}
}

func (r *reader) day(node *yaml.Node) time.Time {
	if node == nil {
		return time.Time{}
	}
	day, err := time.Parse(time.DateOnly, node.Value)
	if err != nil {
		r.Fail(node, "from must be a day such as 2026-11-01, not %q", node.Value)
	}
	return day
}

func (r *reader) name(node *yaml.Node) string {
	name := models.Fold(node.Value)
	switch {
	case name == "" || node.ShortTag() == "!!null":
		r.Fail(node, "a name is missing")
	case len(name) > models.MaxNameBytes:
		r.Fail(node, "a name may have %d bytes at most", models.MaxNameBytes)
	case strings.Contains(name, "*"):
		r.Fail(node, "%q would match nothing: names take no wildcards, so list them in full", name)
	}
	return name
}
