package trace

import "strings"

// Dialect is a family of emitters that share keys and quirks. One trace can mix several.
type Dialect string

// The dialects. DialectOTel is also that of spans which have nothing to do with models.
const (
	DialectOTel          Dialect = "otel"
	DialectAgentBuilder  Dialect = "agent-builder"
	DialectOpenInference Dialect = "openinference"
	DialectOpenLLMetry   Dialect = "openllmetry"
	DialectVercel        Dialect = "vercel"
	DialectPydanticAI    Dialect = "pydantic-ai"
	DialectStrands       Dialect = "strands"
	DialectGoogleADK     Dialect = "google-adk"
	DialectBallerina     Dialect = "ballerina"
)

const (
	openInferenceScope      = "openinference.instrumentation."
	openLLMetryBedrockScope = "opentelemetry.instrumentation.bedrock"
	adkScope                = "gcp.vertex.agent"
	strandsSystem           = "strands-agents"
)

func dialectOf(span *Span) Dialect {
	attributes, scope := span.attributes(), span.Record.Scope.Name
	switch {
	case attributes.text(AgentBuilderKindKey) != "":
		return DialectAgentBuilder
	case attributes.get(openInferenceKindKey) != nil || strings.HasPrefix(scope, openInferenceScope):
		return DialectOpenInference
	case attributes.text(ballerinaTypeKey) == "ai":
		return DialectBallerina
	case attributes.get(vercelOperationKey) != nil || scope == "ai" || scope == "gen_ai":
		return DialectVercel
	case scope == "pydantic-ai":
		return DialectPydanticAI
	case attributes.text(ProviderKeys...) == strandsSystem:
		return DialectStrands
	case strings.HasPrefix(scope, adkScope) || attributes.first(adkMarks...) != nil:
		return DialectGoogleADK
	case attributes.first(openLLMetryMarks...) != nil:
		return DialectOpenLLMetry
	default:
		return DialectOTel
	}
}
