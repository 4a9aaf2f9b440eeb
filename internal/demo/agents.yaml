# Who and what appears in the demo. The types are in script.go.

models:
  claude-sonnet-4-6: {provider: anthropic, first_token: 900ms, tokens_per_second: 60, cache: written}
  claude-haiku-4-5: {provider: anthropic, release: claude-haiku-4-5-20251001, first_token: 450ms, tokens_per_second: 130, cache: written}
  gpt-5.4: {provider: openai, release: gpt-5.4-2026-03-05, first_token: 700ms, tokens_per_second: 85, cache: automatic, reasoning: 190}
  gpt-5.4-mini: {provider: openai, release: gpt-5.4-mini-2026-03-17, first_token: 420ms, tokens_per_second: 140, cache: automatic, reasoning: 70}
  gemini-2.5-flash: {provider: gcp.gemini, first_token: 350ms, tokens_per_second: 190}
  house-model-7b: {provider: self-hosted, first_token: 250ms, tokens_per_second: 45} # has no list price

agents:
  incident-investigator:
    name: Incident Investigator
    team: platform
    model: claude-sonnet-4-6
    context: 9000
    tools: [list_alerts, query_metrics, list_deployments, ask_log_analyst, create_ticket]
    instructions: >-
      You help the on-call engineer of an online outdoor shop. Check alerts, metrics and recent deployments before you
      name a cause, and hand log searches to the log analyst. Give the evidence, then one next step. Never change
      production yourself.
  log-analyst:
    name: Log Analyst
    model: claude-haiku-4-5
    context: 4800
    tools: [search_logs]
    instructions: You search service logs for another agent. Report the most frequent error, its count and when it began.
  support-assistant:
    name: Support Assistant
    team: support
    model: gpt-5.4-mini
    context: 3200
    tools: [get_order, track_shipment, ask_refund_reviewer, issue_refund, update_address]
    instructions: >-
      You assist the support team of an online outdoor shop. Look up the order before you answer. Have the refund
      reviewer approve any refund, and issue it only when asked to. Keep replies short enough to paste to a customer.
  refund-reviewer:
    name: Refund Reviewer
    model: gpt-5.4
    context: 2400
    tools: [search_handbook]
    instructions: You decide whether a refund is within policy. Cite the section that applies.
  data-analyst:
    name: Data Analyst
    team: analytics
    model: gpt-5.4
    context: 7000
    tools: [generate_esql, execute_esql]
    instructions: >-
      You answer questions about sales from the orders and returns indices. Write a query, run it, and report only
      figures that it returned. Use a table for more than two numbers.
  handbook-guide:
    name: Handbook Guide
    team: support
    model: house-model-7b
    context: 900
    tools: [search_handbook]
    instructions: You answer staff questions from the company handbook. Name the section, and say so when it is silent.
  shop-assistant:
    name: shop-assistant
    team: storefront
    service: shop-assistant
    model: claude-sonnet-4-6
    context: 2600
    tools: [search_products, check_stock, compare_products]
    instructions: >-
      You help shoppers choose outdoor gear. Recommend only products that the catalogue returned, keep to the
      shopper's budget, and give prices.

  # These are single prompts, which run inside a tool or a step.
  title-writer: {model: gemini-2.5-flash, context: 150, instructions: Give this conversation a title of at most seven words.}
  query-writer: {model: claude-haiku-4-5, context: 5200, instructions: Write one ES|QL query for the request. Reply with the query alone.}
  product-comparer: {model: claude-sonnet-4-6, context: 1800, instructions: Compare the products for the stated use and pick one.}

tools:
  list_alerts:
    description: Lists the alerts that are firing for a service.
    parameters: [service]
    takes: 140ms
  query_metrics:
    description: Gives a metric of a service over a recent window.
    parameters: [service, metric, window]
    takes: 620ms
    fails: {rate: 0.03, type: TimeoutError, message: Request timed out after 30000ms, after: 30s}
  list_deployments:
    description: Lists the latest deployments of a service.
    parameters: [service]
    takes: 260ms
  ask_log_analyst:
    description: Hands a question about logs to the log analyst.
    parameters: [question]
    agent: log-analyst
  search_logs:
    description: Groups a service's recent error logs by message.
    parameters: [service, window]
    takes: 1100ms
    fails: {rate: 0.04, type: ResponseError, message: "circuit_breaking_exception: [parent] Data too large", after: 2s}
  create_ticket:
    description: Opens a ticket for the team that owns a service.
    parameters: [service, summary]
    takes: 480ms
    writes: true
  get_order:
    description: Gives an order's items, total and state.
    parameters: [order_id]
    takes: 90ms
  track_shipment:
    description: Asks the carrier where a parcel is.
    parameters: [tracking_id]
    takes: 850ms
    fails: {rate: 0.07, type: CarrierError, message: The carrier's API answered 503 Service Unavailable, after: 3s}
  ask_refund_reviewer:
    description: Asks the refund reviewer whether a refund is within policy.
    parameters: [question]
    agent: refund-reviewer
  issue_refund:
    description: Refunds an order to its payment method.
    parameters: [order_id, amount]
    takes: 700ms
    writes: true
    fails: {rate: 0.02, type: PaymentError, message: The payment gateway closed the connection, after: 1s}
  update_address:
    description: Changes where an order that has not shipped will go.
    parameters: [order_id, pickup_point]
    takes: 210ms
    writes: true
  search_handbook:
    description: Finds the handbook sections that match a query.
    parameters: [query]
    takes: 180ms
  generate_esql:
    description: Writes an ES|QL query from a request in words.
    parameters: [request]
    prompt: query-writer
  execute_esql:
    description: Runs an ES|QL query.
    parameters: [query]
    takes: 420ms
    fails: {rate: 0.03, type: ResponseError, message: "es_rejected_execution_exception: the search queue is full", after: 300ms}
  search_products:
    description: Searches the catalogue by meaning.
    parameters: [query]
    takes: 240ms
    embeds: true
  check_stock:
    description: Gives a product's stock and delivery time.
    parameters: [product]
    takes: 120ms
    fails: {rate: 0.02, type: ConnectionError, message: Connection reset by the inventory service, after: 500ms}
  compare_products:
    description: Compares products for a use.
    parameters: [request]
    prompt: product-comparer
