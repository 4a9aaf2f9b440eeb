// The selections behind the types in types.d.ts that several views share.
const fragments = {
  Tokens: "on Usage { totalTokens unknownCalls }",
  Usage: "on Usage { ...Tokens inputTokens outputTokens cacheReadTokens cacheWriteTokens reasoningTokens }",
  Cost: "on Cost { usd estimatedUsd unpricedCalls }",
  Agent: "on Agent { key name anonymized }",
  User: "on User { key userId displayName }",
  More: "on PageInfo { hasNextPage endCursor }",
  Verdict: "on Score { name value label source author }",
  Score: "on Score { ...Verdict explanation span { spanId } }",
  Failure: `on Span {
  spanId name errorType statusMessage
  errorMessage: attribute(key: "error.message")
  events { attributes }
  failed: content { toolResult }
}`,
  TraceRow: `on Trace {
  traceId name startTime durationMs status hasRoot errorCount input output
  usage { ...Tokens }
  cost { ...Cost }
  scores { ...Verdict }
}`,
  // Lists do without explanations, for which Elasticsearch reads every span's _source.
  ExplainedRow: "on Trace { ...TraceRow scores { ...Score } }",
};

/**
 * Appends the shared fragments that a document uses, and no others, which GraphQL would refuse.
 * @param {string} document
 */
export function withFragments(document) {
  for (;;) {
    const missing = Object.entries(fragments).find(
      ([name]) => new RegExp(`\\.{3}${name}\\b`).test(document) && !document.includes(`fragment ${name} `),
    );
    if (!missing) return document;
    document += `\n\nfragment ${missing.join(" ")}`;
  }
}
