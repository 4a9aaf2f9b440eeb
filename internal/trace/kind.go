package trace

import (
	"maps"
	"slices"
	"strings"
)

// MergedTools is the name of a span that Google ADK adds beside parallel tool calls. No tool ran in it.
const MergedTools = "(merged tools)"

var kindByOperation = map[string]Kind{
	"chat": KindModel, "generate_content": KindModel, "text_completion": KindModel, "completion": KindModel,
	"embeddings": KindEmbedding, "embedding": KindEmbedding,
	"execute_tool": KindTool,
	"invoke_agent": KindAgent,

	"invoke_workflow": KindWorkflow, "plan": KindWorkflow, "execute_task": KindWorkflow, "agent_step": KindWorkflow,
	"execute_event_loop_cycle": KindWorkflow, "invoke_swarm": KindWorkflow, "invoke_graph": KindWorkflow,

	"retrieval": KindRetrieval, "knowledge_base_retrieve": KindRetrieval, "vector_db_retrieve": KindRetrieval, "rerank": KindRetrieval,
}

// kindByLabel serves OpenInference and Agent Builder, and OpenLLMetry in lower case.
var kindByLabel = map[string]Kind{
	"LLM": KindModel, "EMBEDDING": KindEmbedding, "TOOL": KindTool, "AGENT": KindAgent,
	"CHAIN": KindWorkflow, "WORKFLOW": KindWorkflow, "TASK": KindWorkflow,
	"RETRIEVER": KindRetrieval, "RERANKER": KindRetrieval,
}

var kindByADKName = map[string]Kind{"call_llm": KindModel, "invocation": KindWorkflow, "agent_run": KindAgent}

// Operations lists, sorted, the values of OperationKey that give one of these kinds; without kinds, all.
func Operations(kinds ...Kind) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(kindByOperation)), func(operation string) bool {
		kind := kindByOperation[operation]
		wanted := slices.Contains(kinds, kind) || kind == KindAgent && slices.Contains(kinds, KindRound)
		return len(kinds) > 0 && !wanted
	})
}

// kindOf classifies by the dialect's kind key and falls back on the span's name. Other keys imply
// nothing: agent spans carry models, and authorization spans carry tool names.
func kindOf(span *Span) Kind {
	attributes := span.attributes()
	kind := declaredKind(span)
	if kind == "" && attributes.text(OperationKey) == "" {
		kind = kindByName(span)
	}
	label := attributes.text(AgentBuilderKindKey)
	if kind == "" {
		kind = kindByLabel[label]
	}
	switch {
	case kind == "", kind == KindTool && toolNameOf(span) == MergedTools:
		return KindOther
	case kind == KindAgent && label == "CHAIN":
		return KindRound
	default:
		return kind
	}
}

func declaredKind(span *Span) Kind {
	attributes := span.attributes()
	if kind := kindByLabel[strings.ToUpper(attributes.text(openInferenceKindKey))]; kind != "" {
		return openInferenceKind(span, kind)
	}
	if operation := attributes.text(vercelOperationKey); operation != "" {
		return vercelKind(operation)
	}
	if kind := kindByOperation[attributes.text(OperationKey)]; kind != "" {
		return kind
	}
	if kind := kindByLabel[strings.ToUpper(attributes.text(traceloopKindKey))]; kind != "" {
		return kind
	}
	return kindByOperation[attributes.text(requestTypeKey)]
}

// openInferenceKind corrects labels that its tracers guess from a run's name.
func openInferenceKind(span *Span, labelled Kind) Kind {
	if labelled != KindAgent && labelled != KindWorkflow {
		return labelled
	}
	if agent := langChainAgent(span.attributes()); agent == span.Record.Name && agent != "" {
		return KindAgent
	} else if agent != "" {
		return KindWorkflow
	}
	wholeRun := strings.HasSuffix(span.Record.Scope.Name, ".openai_agents") &&
		span.attributes().text(AgentNameKeys...) == "" && span.attributes().get(graphNodeKey) == nil
	if wholeRun {
		return KindWorkflow
	}
	return labelled
}

func langChainAgent(attributes lookup) string {
	return attributes.object(MetadataKey).text("lc_agent_name")
}

func vercelKind(operation string) Kind {
	switch operation[strings.LastIndexByte(operation, '.')+1:] {
	case "doGenerate", "doStream":
		return KindModel
	case "doEmbed":
		return KindEmbedding
	case "doRerank":
		return KindRetrieval
	case "toolCall":
		return KindTool
	case "generateText", "streamText", "generateObject", "streamObject":
		return KindAgent
	default:
		return KindOther
	}
}

func kindByName(span *Span) Kind {
	operation, _, _ := strings.Cut(span.Record.Name, " ")
	if kind := kindByADKName[operation]; kind != "" && span.Dialect == DialectGoogleADK {
		return kind
	}
	// Applications name their own spans "chat" or "plan" too, so a common word needs more to go on.
	commonWord := !strings.Contains(operation, "_")
	if commonWord && span.attributes().first(RequestModelKeys...) == nil && span.attributes().first(InputKeys...) == nil {
		return ""
	}
	return kindByOperation[operation]
}

// subjectOf gives what follows the operation in a span name, or else the whole name.
func subjectOf(name string) string {
	if operation, subject, ok := strings.Cut(name, " "); ok && (kindByOperation[operation] != "" || kindByADKName[operation] != "") {
		if strings.HasPrefix(subject, "[") && strings.HasSuffix(subject, "]") { // as Google ADK wrote it in 2025
			return subject[1 : len(subject)-1]
		}
		return subject
	}
	return name
}

// SpanNames lists the span names from which a tool or an agent without attributes would get this name.
func SpanNames(subject string) []string {
	names := []string{subject}
	for _, operation := range slices.Concat(Operations(), slices.Sorted(maps.Keys(kindByADKName))) {
		names = append(names, operation+" "+subject, operation+" ["+subject+"]")
	}
	return names
}

func toolNameOf(span *Span) string {
	if name := span.attributes().text(ToolNameKeys...); name != "" {
		return name
	}
	if name := span.attributes().text(EntityNameKey); name != "" {
		return name
	}
	return subjectOf(span.Record.Name)
}
