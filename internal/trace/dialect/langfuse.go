package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"spangraph/internal/trace"
)

const (
	observation      = "langfuse.observation."
	langfuseUsageKey = observation + "usage_details"
	langfuseCostKey  = observation + "cost_details"
)

var langfuse = &Dialect{
	Name: "langfuse", Title: "Langfuse",
	Marks: append(scopes("langfuse-sdk"), keys(observation+"type", observation+"model.name", langfuseUsageKey, langfuseCostKey)...),
	Kinds: []Kinds{{Key: observation + "type", Values: kindByLabel}},
	Fallbacks: map[Field][]string{
		UsageObject:    {langfuseUsageKey},
		Cost:           {langfuseCostKey + "#total"},
		ResponseModel:  {observation + "model.name"},
		ServiceTier:    {observation + "model.parameters#service_tier"}, // its OpenAI wrapper puts the response's there
		Temperature:    {observation + "model.parameters#temperature"},
		FinishReason:   {observation + "metadata.finish_reason#"},
		FirstTokenTime: {observation + "completion_start_time#"},
	},
	Content: append([]Content{
		{Key: observation + "input", Use: Input, Form: Anything},
		{Key: "langfuse.trace.input", Use: Input, Form: Anything},
		{Key: observation + "output", Use: Output, Form: Anything},
		{Key: "langfuse.trace.output", Use: Output, Form: Anything},
	}, withheld(observation+"status_message")...),
	Structure: append(prefixed(observation, "level", "usage_details", "cost_details", "prompt.name", "prompt.version"),
		prefixed("langfuse.", "environment", "release", "version", "trace.name", "internal.is_app_root")...),

	Kind: func(r *Reading, labelled trace.Kind) trace.Kind {
		if labelled == "" && r.key(observation+"type") == nil && r.key(observation+"model.name") != nil {
			return trace.KindModel
		}
		return labelled
	},
	Usage: readLangfuseUsage,
	Finish: func(r *Reading) {
		if r.keyText(observation+"level") == "ERROR" {
			r.fail()
		}
		if !r.HasReportedCost { // without a total, the parts add up to it
			documentOf(r.key(langfuseCostKey)).ForEach(func(_, part gjson.Result) bool {
				cost, ok := amountOf(part.Value(), maxCost)
				r.ReportedCost, r.HasReportedCost = r.ReportedCost+cost, r.HasReportedCost || ok
				return true
			})
		}
	},
	Reads: []string{observation + "level"},
}

// readLangfuseUsage reads Langfuse's own shape, in which each token is under one key: "input" has only
// those that no "input_…" has.
func readLangfuseUsage(r *Reading, u *usage) {
	object := documentOf(r.key(langfuseUsageKey))
	if u.Stated() || !object.Get("input").Exists() && !object.Get("output").Exists() {
		return
	}
	u.Input, u.Output, u.total = countIn(object, "input"), countIn(object, "output"), countIn(object, "total")
	var moreInput, moreOutput int64
	object.ForEach(func(key, value gjson.Result) bool {
		name, count := key.Str, countOf(value.Value())
		switch has := func(word string) bool { return strings.Contains(name, word) }; {
		case name == "input" || name == "output" || has("total") || has("_priority") || has("_flex") || !count.Known: // these repeat others
		case has("cache_read") || has("cached"):
			u.CacheRead, moreInput = sumOf(u.CacheRead, count), moreInput+count.Value
		case has("cache_creation") || has("cache_write") || has("ephemeral"):
			u.CacheWrite, moreInput = sumOf(u.CacheWrite, count), moreInput+count.Value
			if has("1h") {
				u.Extras.HourCacheWrite += count.Value
			}
		case has("reasoning") || has("thoughts"):
			u.Reasoning, moreOutput = sumOf(u.Reasoning, count), moreOutput+count.Value
		case strings.HasPrefix(name, "input_"):
			moreInput += count.Value
		case strings.HasPrefix(name, "output_"):
			moreOutput += count.Value
		}
		return true
	})
	audioIn, audioOut := countIn(object, "input_audio", "input_audio_tokens"), countIn(object, "output_audio", "output_audio_tokens")
	u.Extras.AudioInput, u.Extras.AudioOutput, u.Extras.AudioKnown = audioIn.Value, audioOut.Value, cmp.Or(audioIn, audioOut).Known
	if inclusive := u.total.Known && u.surplus() == 0; !inclusive {
		u.Input.Value, u.Output.Value, u.total = u.Input.Value+moreInput, u.Output.Value+moreOutput, trace.Count{}
	}
}
