package dialect

import "strings"

// Field is a concept that emitters have keys for.
type Field uint8

// The fields.
const (
	InputTokens Field = iota
	OutputTokens
	TotalTokens
	CacheReadTokens
	CacheWriteTokens
	ReasoningTokens
	HourCacheWriteTokens
	TextInputTokens
	TextOutputTokens
	AudioInputTokens
	AudioOutputTokens
	AudioCacheReadTokens
	WebSearches
	UsageObject // the provider's own, in any of its shapes

	Cost // in US dollars
	InputCost
	OutputCost

	RequestModel
	ResponseModel
	ResponseID
	Provider
	ServerAddress
	ServiceTier

	ToolName
	ToolCallID
	AgentName
	AgentID
	SubAgentName // the agent of the spans below, where that has no span of its own
	Conversation
	Session // a conversation, or a browser's session
	Title
	UserID
	UserHash
	UserName
	ErrorType
	Remote // any value marks a request or a message

	Temperature
	FinishReason
	FirstTokenSeconds
	FirstTokenMillis
	FirstTokenTime

	fieldCount
)

// fieldNames are those by which a file of dialects maps keys.
var fieldNames = map[string]Field{
	"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": TotalTokens,
	"cache_read_tokens": CacheReadTokens, "cache_write_tokens": CacheWriteTokens, "reasoning_tokens": ReasoningTokens,
	"cache_write_1h_tokens": HourCacheWriteTokens, "audio_input_tokens": AudioInputTokens, "audio_output_tokens": AudioOutputTokens,
	"web_searches": WebSearches, "usage": UsageObject, "cost_usd": Cost,
	"model": RequestModel, "response_model": ResponseModel, "response_id": ResponseID, "provider": Provider, "service_tier": ServiceTier,
	"tool": ToolName, "tool_call_id": ToolCallID, "agent": AgentName, "conversation": Conversation,
	"user": UserID, "user_name": UserName, "error_type": ErrorType,
	"temperature": Temperature, "finish_reason": FinishReason, "first_token_seconds": FirstTokenSeconds, "first_token_ms": FirstTokenMillis,
}

// isDetail reports whether a key is not worth reading with every span. See Set.DetailKeys.
func (f Field) isDetail(key string) bool {
	return f == Temperature || f > Temperature && strings.Contains(strings.TrimSuffix(key, "#"), "#")
}

// class says what a key holds that is nothing but this field.
func (f Field) class() Class {
	switch f {
	case UserID, UserName:
		return ClassIdentity
	case Title:
		return ClassContent
	case UsageObject: // a document, which may hold anything besides
		return ClassUnknown
	default:
		return ClassStructure
	}
}
