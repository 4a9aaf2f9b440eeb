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
  /** The trace or conversation that the address names. */
  id: string;
  params: URLSearchParams;
  /** Aborts when the view is left. */
  signal: AbortSignal;
  can(scope: "content:read" | "traces:delete"): boolean;
}

interface JSON {
  rawJSON?(text: string): unknown;
}

declare namespace Api {
  type Kind = "ROUND" | "AGENT" | "MODEL" | "EMBEDDING" | "TOOL" | "RETRIEVAL" | "WORKFLOW" | "EVALUATOR" | "GUARDRAIL" | "OTHER";
  type Status = "UNSET" | "OK" | "ERROR";
  type Filter = Record<string, unknown>;
  type Values = Record<string, unknown>;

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
    usage: Tokens;
    cost: Cost;
  }
  interface Trace extends TraceRow {
    root: { spanId: string };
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
  interface Span extends Pick<SpanRow, "spanId" | "status" | "durationMs"> {
    traceId: string;
    parentSpanId: string | null;
    service: string | null;
    startTime: string;
    endTime: string;
    selfTimeMs: number;
    statusMessage: string | null;
    errorType: string | null;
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
    contentState: "PRESENT" | "NOT_RECORDED" | "WITHHELD";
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
  }
  interface ConversationEdge {
    node: Omit<Conversation, "traceCount" | "usage" | "cost"> & { errorCount: number; agents: Agent[] };
    stats: { count: number; usage: Tokens; cost: Cost };
  }
  interface Turn extends TraceRow {
    agent: Agent | null;
    spans: { totalCount: number; nodes: Omit<SpanRow, "offsetMs" | "totalUsage">[] };
  }

  interface Stats {
    count: number;
    errorCount: number;
    errorRate: number | null;
    conversationCount: number;
    userCount: number;
    durationMs: Record<"mean" | "p50" | "p95" | "max", number | null>;
    usage: Usage;
    cost: Cost;
  }
  interface Key {
    time: string;
    model?: string | null;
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

  type Change = Record<"baseline" | "candidate" | "difference" | "relative" | "differenceLow" | "differenceHigh", number | null>;
  interface Comparison {
    key?: Key;
    baseline: Stats;
    candidate: Stats;
    costUsd: Change;
    durationMs: Change;
    totalTokens: Change;
    score?: Change;
  }
}
