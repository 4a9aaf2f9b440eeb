# Rules for a server that runs with --metrics-listen and --metrics-space. Change the thresholds to suit.
groups:
  - name: spangraph
    rules:
      # Every replica gives the same figures, so they are not added up over instances.
      - record: space_agent:spangraph_cost_usd:24h
        expr: sum by (space, agent) (max by (space, agent, model) (spangraph_cost_usd{window="24h"}))
      - record: space_agent:spangraph_traces:24h
        expr: max by (space, agent) (spangraph_traces{window="24h"})
      - record: space_agent:spangraph_trace_p95_seconds:24h
        expr: max by (space, agent) (spangraph_trace_duration_seconds{window="24h", percentile="95"})

      - alert: AgentsOverDailyBudget
        expr: sum by (space) (space_agent:spangraph_cost_usd:24h) > 100
        annotations:
          summary: 'Agents in {{ $labels.space }} cost ${{ printf "%.2f" $value }} in the last 24 hours.'

      - alert: AgentCostPerRunUp
        expr: |
          (space_agent:spangraph_cost_usd:24h / (space_agent:spangraph_traces:24h >= 20))
            / (space_agent:spangraph_cost_usd:24h offset 1w / (space_agent:spangraph_traces:24h offset 1w >= 20)) > 1.5
        for: 15m
        annotations:
          summary: 'A run of {{ $labels.agent }} costs {{ printf "%.1f" $value }} times as much as a week ago.'

      - alert: AgentLatencyUp
        expr: |
          space_agent:spangraph_trace_p95_seconds:24h / space_agent:spangraph_trace_p95_seconds:24h offset 1w > 1.5
            and space_agent:spangraph_traces:24h >= 20 and space_agent:spangraph_traces:24h offset 1w >= 20
        for: 15m
        annotations:
          summary: 'The slow runs of {{ $labels.agent }} take {{ printf "%.1f" $value }} times as long as a week ago.'

      - alert: ToolFailing
        expr: |
          sum by (space, tool) (max by (space, agent, tool) (spangraph_tool_call_errors{window="1h"}))
            / (sum by (space, tool) (max by (space, agent, tool) (spangraph_tool_calls{window="1h"})) >= 10) > 0.2
        for: 5m
        annotations:
          summary: '{{ humanizePercentage $value }} of the calls of {{ $labels.tool }} failed in the last hour.'

      # Without these two, a budget could look kept because costs are missing.
      - alert: AgentCostIncomplete
        expr: max by (space, model) (spangraph_unpriced_calls{window="24h"}) > 0
        for: 15m
        annotations:
          summary: 'Calls to {{ $labels.model }} have no price, and are in no budget.'

      - alert: AgentFiguresMissing
        expr: max(spangraph_figures_up) == 0 or absent(spangraph_figures_up)
        for: 10m
        annotations:
          summary: No server gives the figures of agents.
