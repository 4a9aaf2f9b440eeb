# Questions as people ask them for the first time, each with twins in plain ES|QL and in ClickHouse's SQL.
# The twins apply no counting rule: they are the cheapest way to a similar answer, not to the right one.
# graphql goes inside space { }, esql follows FROM and a WHERE on the range, and {W} in sql is the range.

- name: TokensByProviderAndDay
  graphql: >-
    spanMetrics(range: $range, filter: {kind: [MODEL]}, groupBy: {dimensions: [PROVIDER], interval: DAY}) { rows { key { time provider } stats { usage { inputTokens } } } }
  esql: >-
    WHERE name LIKE "chat *" | STATS SUM(attributes.gen_ai.usage.input_tokens::long) BY attributes.gen_ai.provider.name, BUCKET(@timestamp, 1 day) | LIMIT 10000
  sql: >-
    SELECT provider, toDate(ts) d, sum(input) FROM spans WHERE op = 'chat' AND {W} GROUP BY provider, d

- name: ToolLatency
  graphql: >-
    spanMetrics(range: $range, filter: {kind: [TOOL]}, groupBy: {dimensions: [TOOL]}) { rows { key { tool { name } } stats { errorCount durationMs { p95 } } } }
  esql: >-
    WHERE name LIKE "execute_tool *" | STATS PERCENTILE(duration, 95), e = COUNT(*) WHERE status.code == "Error" BY name | LIMIT 10000
  sql: >-
    SELECT name, sum(failed), quantile(.95)(ns) FROM spans WHERE op = 'execute_tool' AND {W} GROUP BY name

- name: TokensByUser
  graphql: >-
    traceMetrics(range: $range, groupBy: {dimensions: [USER]}, orderBy: {by: INPUT_TOKENS}, first: 20) { rows { key { user { key } } stats { usage { inputTokens } } } }
  esql: >-
    STATS t = SUM(attributes.gen_ai.usage.input_tokens::long), u = MAX(attributes.user.hash) BY trace_id | STATS t = SUM(t) BY u | SORT t DESC | LIMIT 20
  sql: >-
    SELECT u, sum(t) s FROM (SELECT max(user) u, sum(input) t FROM spans WHERE {W} GROUP BY trace) GROUP BY u ORDER BY s DESC LIMIT 20

- name: CostByAgent
  graphql: >-
    agents(range: $range, orderBy: {by: COST}) { edges { stats { count cost { usd } } node { key } } }
  esql: >-
    STATS t = SUM(attributes.gen_ai.usage.input_tokens::long), a = MAX(attributes.gen_ai.agent.id) BY trace_id | STATS t = SUM(t) BY a | LIMIT 100
  sql: >-
    SELECT a, sum(t) FROM (SELECT max(agent) a, sum(input) t FROM spans WHERE {W} GROUP BY trace) GROUP BY a

- name: CostByUserModelAndDay
  graphql: >-
    spanMetrics(range: $range, filter: {kind: [MODEL]}, groupBy: {dimensions: [USER, MODEL], interval: DAY}, orderBy: {by: COST}, first: 20) { rows { key { time model user { key } } stats { cost { usd } } } }
  esql: >-
    STATS t = SUM(attributes.gen_ai.usage.input_tokens::long), u = MAX(attributes.user.hash), m = MAX(attributes.gen_ai.request.model), at = MIN(@timestamp) BY trace_id | STATS t = SUM(t) BY u, m, BUCKET(at, 1 day) | SORT t DESC | LIMIT 140
  sql: >-
    SELECT u, model, toDate(ts) d, sum(input) t FROM spans JOIN (SELECT trace, user u FROM spans WHERE parent = '' AND {W}) r USING trace WHERE op = 'chat' AND {W} GROUP BY u, model, d ORDER BY t DESC LIMIT 140

- name: BiggestTraces
  graphql: >-
    traces(range: $range, orderBy: {by: TOTAL_TOKENS}, first: 50) { nodes { traceId usage { totalTokens } } }
  esql: >-
    WHERE name LIKE "chat *" | STATS t = SUM(attributes.gen_ai.usage.input_tokens::long) BY trace_id | SORT t DESC | LIMIT 50
  sql: >-
    SELECT trace, sum(input + output) t FROM spans WHERE op = 'chat' AND {W} GROUP BY trace ORDER BY t DESC LIMIT 50

- name: BiggestConversations
  graphql: >-
    conversations(range: $range, orderBy: {by: TOTAL_TOKENS}, first: 20) { nodes { conversationId usage { totalTokens } } }
  esql: >-
    WHERE name LIKE "chat *" | STATS t = SUM(attributes.gen_ai.usage.input_tokens::long) BY attributes.gen_ai.conversation.id | SORT t DESC | LIMIT 20
  sql: >-
    SELECT conversation, sum(input + output) t FROM spans WHERE {W} GROUP BY conversation ORDER BY t DESC LIMIT 20

- name: OneAgentsLatency
  graphql: >-
    traceMetrics(range: $range, filter: {agentKey: ["billing"]}, groupBy: {interval: HOUR}) { rows { key { time } stats { durationMs { p95 } } } }
  esql: >-
    WHERE parent_span_id IS NULL AND attributes.gen_ai.agent.id == "billing" | STATS PERCENTILE(duration, 95) BY BUCKET(@timestamp, 1 hour) | LIMIT 10000
  sql: >-
    SELECT toStartOfHour(ts) h, quantile(.95)(ns) FROM spans WHERE parent = '' AND agent = 'billing' AND {W} GROUP BY h

- name: ByAttribute
  graphql: >-
    spanMetrics(range: $range, groupBy: {attributes: [{key: "error.type"}]}) { rows { key { attribute(key: "error.type") } stats { count } } }
  esql: >-
    STATS COUNT(*) BY attributes.error.type | LIMIT 10000
  sql: >-
    SELECT a['error.type'] e, count() FROM spans WHERE {W} GROUP BY e

- name: ModelLatencyByHour
  graphql: >-
    spanMetrics(range: $range, filter: {kind: [MODEL]}, groupBy: {dimensions: [MODEL], interval: HOUR}) { rows { key { time model } stats { durationMs { p50 } } } }
  esql: >-
    WHERE name LIKE "chat *" | STATS MEDIAN(duration) BY attributes.gen_ai.request.model, BUCKET(@timestamp, 1 hour) | LIMIT 10000
  sql: >-
    SELECT model, toStartOfHour(ts) h, median(ns) FROM spans WHERE op = 'chat' AND {W} GROUP BY model, h

- name: UsersByDay
  graphql: >-
    traceMetrics(range: $range, groupBy: {interval: DAY}) { rows { key { time } stats { count userCount } } }
  esql: >-
    WHERE parent_span_id IS NULL | STATS COUNT(*), COUNT_DISTINCT(attributes.user.hash) BY BUCKET(@timestamp, 1 day) | LIMIT 10000
  sql: >-
    SELECT toDate(ts) d, count(), uniqExact(user) FROM spans WHERE parent = '' AND {W} GROUP BY d

- name: SlowestToolCalls
  graphql: >-
    spans(range: $range, filter: {kind: [TOOL]}, orderBy: {by: DURATION}, first: 20) { nodes { traceId name durationMs } }
  esql: >-
    WHERE name LIKE "execute_tool *" | SORT duration DESC | LIMIT 20 | KEEP trace_id, name, duration
  sql: >-
    SELECT trace, name, ns FROM spans WHERE op = 'execute_tool' AND {W} ORDER BY ns DESC LIMIT 20

- name: TracesWithAFailedTool
  graphql: >-
    traceMetrics(range: $range, filter: {hasSpan: {kind: [TOOL], status: [ERROR]}}, groupBy: {dimensions: [AGENT]}) { rows { key { agent { key } } stats { count } } }
  esql: >-
    STATS f = COUNT(*) WHERE name LIKE "execute_tool *" AND status.code == "Error", a = MAX(attributes.gen_ai.agent.id) BY trace_id | WHERE f > 0 | STATS COUNT(*) BY a | LIMIT 100
  sql: >-
    SELECT agent, count() FROM spans WHERE parent = '' AND {W} AND trace IN (SELECT trace FROM spans WHERE failed AND op = 'execute_tool' AND {W}) GROUP BY agent

- name: ErrorRateByHour
  graphql: >-
    spanMetrics(range: $range, groupBy: {interval: HOUR}) { rows { key { time } stats { count errorRate } } }
  esql: >-
    STATS COUNT(*), e = COUNT(*) WHERE status.code == "Error" BY BUCKET(@timestamp, 1 hour) | LIMIT 10000
  sql: >-
    SELECT toStartOfHour(ts) h, count(), avg(failed) FROM spans WHERE {W} GROUP BY h
