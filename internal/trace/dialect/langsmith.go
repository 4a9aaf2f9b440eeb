package dialect

import (
	"spangraph/internal/trace"
)

const (
	langSmithMetadata = "langsmith.metadata."
	langSmithAgentKey = langSmithMetadata + "lc_agent_name"
	// langSmithReply is the first generation's message, in LangChain's serialization.
	langSmithReply = "gen_ai.completion#generations.0.0.message.kwargs."
)

var langSmith = &Dialect{
	Name: "langsmith", Title: "LangSmith",
	Marks: keys("langsmith.span.kind"),
	// Its operation is no guide: a prompt template says chat, and a retriever embeddings.
	Kinds: []Kinds{{Key: "langsmith.span.kind", Values: kindByLabel, Else: trace.KindOther}},
	Keys:  map[Field][]string{Provider: {langSmithMetadata + "ls_provider"}},
	Fallbacks: map[Field][]string{
		UsageObject:   {langSmithMetadata + "usage_metadata", langSmithReply + "usage_metadata"},
		Cost:          {langSmithMetadata + "usage_metadata#total_cost"},
		RequestModel:  {langSmithMetadata + "ls_model_name"},
		ResponseModel: prefixed(langSmithReply, "response_metadata.model_name", "response_metadata.model"),
		ResponseID:    {langSmithReply + "response_metadata.id"},
		ServiceTier:   {langSmithReply + "response_metadata.service_tier"},
		AgentName:     {langSmithAgentKey},
		Conversation:  prefixed(langSmithMetadata, "thread_id", "session_id", "conversation_id"),
		UserID:        prefixed(langSmithMetadata, "user_id", "userId"),
		Temperature:   {langSmithMetadata + "ls_temperature"},
		FinishReason:  prefixed(langSmithReply, "response_metadata.finish_reason", "response_metadata.stop_reason"),
	},
	FirstTokenEvents: []string{"new_token"},
	Content: []Content{
		{Key: "gen_ai.prompt", Use: Input, Form: Anything, Spread: Indexed},
		{Key: "gen_ai.completion", Use: Result, Form: Anything, Spread: Indexed, Path: "output", Kind: trace.KindTool},
		{Key: "gen_ai.completion", Use: Output, Form: Anything, Spread: Indexed},
	},
	Placeholders: []string{"{}"},
	Structure:    append(prefixed(langSmithMetadata, "langgraph_node", "langgraph_step", "ls_model_type"), "langsmith.trace.name", "langsmith.trace.session_name"),
	Identity:     prefixed(langSmithMetadata, personNames...),

	Kind: func(r *Reading, labelled trace.Kind) trace.Kind {
		if labelled == trace.KindWorkflow {
			return runOrStep(r, r.keyText(langSmithAgentKey))
		}
		return labelled
	},
	Finish: func(r *Reading) {
		if !r.Kind.IsCall() { // a step that passes on a model's reply has its usage too
			r.Traits |= trace.NoRequest
		}
	},
}
