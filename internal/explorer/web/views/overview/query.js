import { withFragments } from "../../lib/fragments.js";

/** Charts add up the smaller of these groups as "Other". */
export const maxGroups = 30;

export const overviewQuery = withFragments(`query Overview($space: ID, $range: TimeRange, $zone: String!) {
  space(id: $space) {
    traces: traceMetrics(range: $range, groupBy: {interval: AUTO, timeZone: $zone}) {
      ...Buckets
      total { count errorCount errorRate conversationCount userCount durationMs { p50 p95 } usage { ...Usage } cost { ...Cost } }
      rows { stats { count errorCount } }
    }
    users: traceMetrics(range: $range, groupBy: {dimensions: [USER]}, orderBy: {by: COST}, first: 9) {
      rows { key { user { ...User } } stats { count cost { ...Cost } } }
    }
    usage: spanMetrics(
      range: $range, groupBy: {dimensions: [MODEL], interval: AUTO, timeZone: $zone}, orderBy: {by: TOTAL_TOKENS}, first: ${maxGroups}
    ) {
      ...Buckets
      total { usage { ...Usage } cost { unpricedCalls } }
      rows { key { model } stats { usage { totalTokens } cost { usd unpricedCalls } } }
    }
    models: spanMetrics(range: $range, filter: {kind: [MODEL]}, groupBy: {dimensions: [MODEL]}, first: 8) {
      total { count }
      rows { key { model } stats { count } }
    }
    providers: spanMetrics(range: $range, filter: {kind: [MODEL]}, groupBy: {dimensions: [PROVIDER]}, first: 8) {
      rows { key { provider } stats { count } }
    }
    rounds: spanMetrics(range: $range, filter: {kind: [ROUND]}, groupBy: {interval: AUTO, timeZone: $zone}) {
      ...Buckets
      total { count durationMs { mean p95 max } }
      rows { stats { count durationMs { mean p95 } } }
    }
    agents: spanMetrics(
      range: $range, filter: {kind: [AGENT]}, groupBy: {dimensions: [AGENT], interval: AUTO, timeZone: $zone}, first: ${maxGroups}
    ) {
      ...Buckets
      total { count durationMs { mean p95 max } }
      rows { key { agent { ...Agent } } stats { count durationMs { mean } } }
    }
    tools: spanMetrics(
      range: $range, filter: {kind: [TOOL]}, groupBy: {dimensions: [TOOL], interval: AUTO, timeZone: $zone}, first: ${maxGroups}
    ) {
      ...Buckets
      rows { key { tool { name } } stats { count } }
    }
    toolOutcomes: spanMetrics(range: $range, filter: {kind: [TOOL]}, groupBy: {interval: AUTO, timeZone: $zone}) {
      ...Buckets
      total { count errorCount errorRate durationMs { mean } }
      rows { stats { count errorCount } }
    }
    topTools: spanMetrics(range: $range, filter: {kind: [TOOL]}, groupBy: {dimensions: [TOOL]}, first: 15) {
      rows { key { tool { name } } stats { count errorCount durationMs { mean } } }
    }
  }
}

fragment Buckets on Metrics { from to interval truncated rows { key { time } } }`);
