// What the modules share. The API's types have the fields that the explorer selects, from schema.graphqls.

type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<
  string,
  string | number | boolean | null | undefined | Record<string, string | number> | ((event: any) => unknown)
>;
type ElementOf<S extends string> = S extends `${infer Tag}.${string}`
  ? ElementOf<Tag>
  : S extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[S]
    : never;

/** Changes to the address's parameters. Null or an empty text removes one. */
type Changes = Record<string, string | null | undefined>;
type Choice = [value: string, label: string];

interface Operation {
  query: string;
  variables?: Record<string, unknown>;
}

/** What a view is given. */
interface Context {
  space: string;
  /** The trace, conversation, agent, model, tool or user that the address names. */
  id: string;
  params: URLSearchParams;
  /** Aborts when the view is left. */
  signal: AbortSignal;
  /** Whose token it is. */
  subject: string;
  /** Whether the view resumes an earlier place, and so must not scroll by itself. */
  resumed: boolean;
  can(scope: "content:read" | "traces:delete" | "scores:write"): boolean;
}

interface JSON {
  rawJSON?(text: string): unknown;
}

declare namespace Api {
  type Kind = "ROUND" | "AGENT" | "MODEL" | "EMBEDDING" | "TOOL" | "RETRIEVAL" | "WORKFLOW" | "EVALUATOR" | "GUARDRAIL" | "OTHER";
  type Status = "UNSET" | "OK" | "ERROR";
  type Filter = Record<string, unknown>;
  type Values = Record<string, unknown>;

  interface Range {
    from: string;
    to?: string;
  }

  interface Verdict {
    name: string;
    value: number | null;
    label: string | null;
    source: "HUMAN" | "MODEL" | "CODE" | null;
    author: string | null;
  }

  interface Score extends Verdict {
    explanation: string | null;
    span: { spanId: string } | null;
  }

  interface ScoreStats {
    count: number;
    value: { mean: number | null };
    labels: { label: string; count: number }[];
  }

  interface Failure {
    spanId: string;
    name: string;
    errorType: string | null;
    statusMessage: string | null;
    errorMessage: unknown;
    events: { attributes: Values }[];
    failed: { toolResult: unknown } | null;
  }

  interface Viewer {
    subject: string;
    spaces: string[];
    scopes: string[];
    expiresAt: string;
  }
  interface Page<T> {
    nodes: T[];
    totalCount: number;
    pageInfo: { hasNextPage: boolean; endCursor: string | null };
  }
  interface Tokens {
    totalTokens: number;
    unknownCalls: number;
  }
  interface Usage extends Tokens {
    inputTokens: number;
    outputTokens: number;
    cacheReadTokens: number;
    cacheWriteTokens: number;
    reasoningTokens: number;
  }
  interface Cost {
    usd: number | null;
    estimatedUsd: number | null;
    unpricedCalls: number;
  }
  interface Agent {
    key: string;
    name: string | null;
    anonymized: boolean;
  }
  interface User {
    key: string;
    userId: string | null;
    displayName: string | null;
  }

  interface TraceRow {
    traceId: string;
    name: string;
    startTime: string;
    durationMs: number;
    status: Status;
    hasRoot: boolean;
    errorCount: number;
    input: string | null;
    output: string | null;
    scores: Verdict[];
    usage: Tokens;
    cost: Cost;
  }
  interface ExplainedRow extends TraceRow {
    scores: Score[];
  }

  interface Trace extends ExplainedRow {
    root: { spanId: string };
    failures: { nodes: Failure[] };
    hits?: { nodes: { spanId: string }[] };
    spanCount: number;
    agent: Agent | null;
    user: User | null;
    conversation: { conversationId: string } | null;
    timeByKind: { kind: Kind; durationMs: number; share: number }[];
    criticalPath: { span: { spanId: string }; offsetMs: number; durationMs: number }[];
    findings: { kind: string; message: string; spans: { spanId: string }[] }[];
    warnings: { message: string; spanId: string | null }[];
  }
  interface SpanRow {
    spanId: string;
    name: string;
    kind: Kind;
    status: Status;
    depth: number;
    offsetMs: number;
    durationMs: number;
    totalUsage: Tokens;
  }
  interface Span extends Failure, Pick<SpanRow, "kind" | "status" | "durationMs"> {
    traceId: string;
    parentSpanId: string | null;
    service: string | null;
    startTime: string;
    endTime: string;
    selfTimeMs: number;
    totalUsage: Usage;
    totalCost: Cost;
    modelCall: {
      model: string | null;
      provider: string | null;
      temperature: number | null;
      finishReasons: string[];
      timeToFirstTokenMs: number | null;
    } | null;
    toolCall: { tool: { name: string }; callId: string | null; description: string | null } | null;
    contentState: "PRESENT" | "NOT_RECORDED" | "WITHHELD" | "TOO_LARGE" | "EXPIRED" | "NOT_STORED";
    content: Content | null;
    attributes: Values;
    resourceAttributes: Values;
    events: { name: string; time: string; attributes: Values }[];
    links: { traceId: string; spanId: string }[];
  }
  interface Content {
    systemInstructions: string | null;
    inputMessages: Message[];
    outputMessages: Message[];
    toolDefinitions: { name: string; description: string | null; parameters: unknown }[];
    toolArguments: unknown;
    toolResult: unknown;
    rawInput: string | null;
    rawOutput: string | null;
  }
  interface Message {
    role: string;
    parts: Part[];
  }
  type Part =
    | { __typename: "TextPart" | "ReasoningPart"; text: string }
    | { __typename: "ToolCallPart"; callId: string | null; name: string | null; arguments: unknown }
    | { __typename: "ToolResultPart"; callId: string | null; result: unknown }
    | { __typename: "OtherPart"; type: string; value: unknown };

  interface Conversation {
    conversationId: string;
    title: string | null;
    startTime: string;
    traceCount: number;
    usage: Tokens;
    cost: Cost;
    user: User | null;
    scores: Score[];
  }

  interface ConversationEdge {
    node: Omit<Conversation, "scores" | "traceCount" | "usage" | "cost"> & { errorCount: number; agents: Agent[] };
    stats: Stats;
  }
  interface Branch {
    spanId: string;
    parent: { spanId: string } | null;
  }

  interface Turn extends ExplainedRow {
    agent: Agent | null;
    spans: { totalCount: number; nodes: (Omit<SpanRow, "depth" | "offsetMs" | "totalUsage"> & Branch)[] };
    ancestors: { nodes: Branch[] };
    failures: { nodes: Failure[] };
    hits?: { nodes: { spanId: string; name: string }[] };
  }

  interface Stats {
    count: number;
    errorCount: number;
    errorRate: number | null;
    traceCount: number;
    conversationCount: number;
    userCount: number;
    durationMs: Record<"mean" | "p50" | "p95" | "max", number | null>;
    timeToFirstTokenMs: { p50: number | null };
    outputTokensPerSecond: { p50: number | null };
    usage: Usage;
    cost: Cost;
    totalUsage: Tokens;
    totalCost: Cost;
    [score: `score${number}`]: ScoreStats | undefined;
  }

  interface Key {
    time: string;
    modelFamily?: string | null;
    errorType?: string | null;
    caller?: Agent | null;
    provider?: string | null;
    tool?: { name: string } | null;
    agent?: Agent | null;
    user?: User | null;
    attribute?: unknown;
  }
  interface Row {
    key: Key;
    stats: Stats;
  }
  interface Metrics {
    from: string;
    to: string;
    interval: string;
    truncated: boolean;
    total: Stats;
    rows: Row[];
  }

  type Change = Record<"baseline" | "candidate" | "difference" | "relative" | "differenceLow" | "differenceHigh", number | null> &
    Record<"baselineCount" | "candidateCount", number>;

  type Comparison = { key?: Key; baseline: Stats; candidate: Stats } & Record<ChangeField, Change>;
  type ChangeField = "costUsd" | "durationMs" | "totalTokens" | "errorRate" | "attribute" | `score${number}`;

  interface Advice {
    key: Key;
    message: string;
    examples: { traceId: string }[];
  }

  interface Insight extends Advice {
    kind: string;
    traceCount: number;
    usd: number | null;
    durationMs: number | null;
  }

  interface Explanation {
    baseline: number;
    candidate: number;
    rest: number;
    causes: (Advice & { factor: string; contribution: number })[];
    warnings: { code: string; message: string }[];
  }

  type Step = Pick<SpanRow, "spanId" | "name" | "kind" | "status" | "durationMs" | "totalUsage"> & { totalCost: Cost };

  interface StepPair {
    change: "SAME" | "ADDED" | "REMOVED";
    own: Step | null;
    other: Step | null;
  }
}
