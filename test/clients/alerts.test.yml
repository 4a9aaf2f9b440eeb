# For promtool. After a steady week, one agent is dearer and slower, and the other only busier.
rule_files: [../../examples/prometheus/alerts.yml]
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series:
      - {series: 'spangraph_figures_up', values: 1x2100}
      - {series: 'spangraph_cost_usd{space="s", agent="dear", model="m", window="24h", instance="1"}', values: 30x2016 90x80}
      - {series: 'spangraph_cost_usd{space="s", agent="dear", model="m", window="24h", instance="2"}', values: 30x2016 90x80}
      - {series: 'spangraph_cost_usd{space="s", agent="busy", model="m", window="24h"}', values: 10x2016 30x80}
      - {series: 'spangraph_traces{space="s", agent="dear", window="24h"}', values: 100x2100}
      - {series: 'spangraph_traces{space="s", agent="busy", window="24h"}', values: 100x2016 300x80}
      - {series: 'spangraph_trace_duration_seconds{space="s", agent="dear", window="24h", percentile="95"}', values: 4x2016 8x80}
      - {series: 'spangraph_trace_duration_seconds{space="s", agent="busy", window="24h", percentile="95"}', values: 4x2100}
    alert_rule_test:
      - {eval_time: 167h, alertname: AgentsOverDailyBudget}
      - {eval_time: 170h, alertname: AgentFiguresMissing}
      - eval_time: 170h
        alertname: AgentsOverDailyBudget
        exp_alerts: [{exp_labels: {space: s}, exp_annotations: {summary: Agents in s cost $120.00 in the last 24 hours.}}]
      - eval_time: 170h
        alertname: AgentCostPerRunUp
        exp_alerts: [{exp_labels: {space: s, agent: dear}, exp_annotations: {summary: A run of dear costs 3.0 times as much as a week ago.}}]
      - eval_time: 170h
        alertname: AgentLatencyUp
        exp_alerts: [{exp_labels: {space: s, agent: dear}, exp_annotations: {summary: The slow runs of dear take 2.0 times as long as a week ago.}}]
      - eval_time: 176h
        alertname: AgentFiguresMissing
        exp_alerts: [{exp_annotations: {summary: No server gives the figures of agents.}}]
