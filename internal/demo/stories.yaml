# The conversations of the demo. Each telling takes one column of `cast` for its <names> and a fresh <id>,
# and may stop after any turn. The tools of one step run side by side.

- agent: incident-investigator
  weight: 7
  title: Errors in <service> after a release
  cast:
    service: [checkout, payments, search, inventory]
    rate: ["6.8", "4.1", "9.3", "3.5"]
    version: [2.41.0, 1.18.3, 5.7.0, 3.2.1]
    previous: [2.40.2, 1.18.2, 5.6.4, 3.2.0]
    change: [lower the connection pool from 50 to 10, rotate the gateway certificate, rename the price field, add a reservation lock]
    error: [timed out waiting for a database connection, certificate signed by unknown authority, "no mapping found for [price]", deadlock detected]
    count: ["1284", "612", "3407", "355"]
  turns:
    - ask: The <service> service is throwing errors. What is going on?
      steps:
        - - {tool: list_alerts, with: [<service>], gives: '[{"rule":"Error rate above 2%","service":"<service>","firing_for":"17m"}]'}
          - {tool: query_metrics, with: [<service>, error_rate, 1h], gives: '{"unit":"%","before":0.2,"now":<rate>,"rose":"19m ago"}'}
        - - tool: ask_log_analyst
            with: ["Which error dominates the <service> logs in the last hour?"]
            steps:
              - - {tool: search_logs, with: [<service>, 1h], gives: '[{"message":"<error>","count":<count>,"first_seen":"19m ago"},{"message":"client closed request","count":14,"first_seen":"58m ago"}]'}
            gives: The most frequent error is "<error>", seen <count> times. It began 19 minutes ago. The rest is background noise.
        - - {tool: list_deployments, with: [<service>], gives: '[{"version":"<version>","deployed":"21m ago","change":"<change>"},{"version":"<previous>","deployed":"3d ago"}]'}
      reply: |-
        Release <version> of <service> is the likely cause.

        - The error rate rose from 0.2% to <rate>% two minutes after it went out.
        - Nearly all errors (<count>) are "<error>", which did not occur before.
        - Its only change was to <change>.

        Next step: roll back to <previous>.
    - ask: Rolled back. Has it recovered?
      steps:
        - - {tool: query_metrics, with: [<service>, error_rate, 10m], gives: '{"unit":"%","before":<rate>,"now":0.3}'}
          - {tool: list_alerts, with: [<service>], gives: "[]"}
      reply: Yes. The error rate is down from <rate>% to 0.3%, and no alert is firing for <service>.
    - ask: Open a ticket so that the owners fix it before they release again.
      steps:
        - - {tool: create_ticket, with: [<service>, "<version> rolled back: <error>"], gives: '{"ticket":"OPS-<id>","state":"open"}'}
      reply: I opened OPS-<id> for the owners of <service>, naming release <version> and the error.

- agent: incident-investigator
  weight: 5
  title: Slow responses from <service>
  cast:
    service: [search, recommendations, cart]
    usual: ["180", "240", "95"]
    slow: ["1450", "2100", "780"]
    hits: ["41", "28", "55"]
  turns:
    - ask: Is <service> slower than usual right now?
      steps:
        - - {tool: query_metrics, with: [<service>, latency_p95, 6h], gives: '{"unit":"ms","before":<usual>,"now":<slow>,"rose":"40m ago"}'}
      reply: Yes. The p95 latency of <service> is <slow> ms, against a usual <usual> ms. It rose 40 minutes ago.
    - ask: Why? Did we ship something?
      steps:
        - - {tool: list_deployments, with: [<service>], gives: '[{"version":"4.9.1","deployed":"6d ago"}]'}
          - {tool: query_metrics, with: [<service>, cache_hit_rate, 6h], gives: '{"unit":"%","before":96,"now":<hits>,"fell":"41m ago"}'}
        - - tool: ask_log_analyst
            with: ["Do the <service> logs mention the cache in the last hour?"]
            steps:
              - - {tool: search_logs, with: [<service>, 1h], gives: '[{"message":"cache node replaced, starting cold","count":3,"first_seen":"41m ago"}]'}
            gives: Three cache nodes were replaced 41 minutes ago and started cold. There are no other errors.
      reply: |-
        No, the last release was six days ago. Three cache nodes were replaced 41 minutes ago and started cold, so the hit rate fell from 96% to <hits>%.

        Next step: run the cache warm-up job for <service>.

- agent: support-assistant
  weight: 20
  title: Where is order <id>?
  cast:
    item: [Ridge 2 tent, Fell Runner shoes, Summit 45 backpack, Ember stove, Drift sleeping bag]
    place: [Leipzig, Lyon, Rotterdam, Milan, Malmö]
    due: [tomorrow, in two days, tomorrow, in three days, in two days]
  turns:
    - ask: A customer asks where order <id> is.
      steps:
        - - {tool: get_order, with: [<id>], gives: '{"order_id":"<id>","items":["<item>"],"state":"shipped","tracking_id":"TR<id>"}'}
        - - {tool: track_shipment, with: [TR<id>], gives: '{"state":"in transit","last_scan":"<place>","delay":"missed sorting","expected":"<due>"}'}
      reply: Order <id> (<item>) is on its way. It missed a sorting run in <place>, and the carrier now expects to deliver it <due>.
    - ask: Write that up for the customer, with an apology.
      reply: >-
        We are sorry that your <item> is late. The parcel was held up at the depot in <place> and is moving again. It
        should reach you <due>, and you can follow it with the tracking number TR<id>.

- agent: support-assistant
  weight: 12
  title: Refund for a damaged <item>
  cast:
    item: [Ridge 2 tent, Beam headlamp, Storm shell jacket, Summit 45 backpack]
    damage: [a broken pole, a cracked lens, a torn seam, a broken buckle]
    price: ["289.00", "44.90", "219.00", "149.00"]
    days: ["4", "11", "19", "2"]
  turns:
    - ask: The <item> in order <id> arrived with <damage>. Can we refund it?
      steps:
        - - {tool: get_order, with: [<id>], gives: '{"order_id":"<id>","items":["<item>"],"total":<price>,"state":"delivered","days_since_delivery":<days>}'}
        - - tool: ask_refund_reviewer
            with: ["A <item> worth $<price> arrived with <damage> <days> days ago. Is a full refund allowed?"]
            steps:
              - - {tool: search_handbook, with: [refund damaged on arrival], gives: '[{"section":"4.2 Damaged goods","text":"Refund in full when damage is reported within 30 days of delivery. No return is needed below $300."}]'}
            gives: Approved under section 4.2. It was reported after <days> of the 30 days allowed, and no return is needed below $300.
      reply: Yes. A full refund of $<price> is approved under section 4.2, and the customer need not send it back. Shall I issue it?
    - ask: Yes, go ahead.
      steps:
        - - {tool: issue_refund, with: [<id>, <price>], gives: '{"refund_id":"RF-<id>","amount":<price>,"arrives_in":"3-5 working days"}'}
      reply: Done. Refund RF-<id> for $<price> will reach the original payment method in 3 to 5 working days.

- agent: support-assistant
  weight: 7
  title: Redirect order <id> to a pickup point
  cast:
    point: [Central Station locker 12, Harbour Street kiosk, North Market counter]
  turns:
    - ask: Can order <id> still be sent to <point> instead?
      steps:
        - - {tool: get_order, with: [<id>], gives: '{"order_id":"<id>","state":"packing"}'}
        - - {tool: update_address, with: [<id>, <point>], gives: '{"updated":true,"held_for":"7 days"}'}
      reply: Yes, it had not shipped yet. Order <id> now goes to <point>, where it will be held for 7 days.

- agent: data-analyst
  weight: 10
  title: Revenue by <field>, last <days> days
  cast:
    field: [category, country, channel]
    days: ["7", "30", "14"]
    first: [Tents, Germany, Web]
    second: [Footwear, France, App]
    third: [Backpacks, Sweden, Marketplace]
    a: ["84210", "412900", "301750"]
    b: ["61480", "268300", "144020"]
    c: ["39950", "121700", "52310"]
    cause: [wrong size, changed mind, damaged]
  turns:
    - ask: Show the top three by <field> for revenue in the last <days> days.
      steps:
        - - tool: generate_esql
            with: ["Top 3 values of <field> by revenue over <days> days"]
            gives: &revenue FROM orders | WHERE @timestamp > NOW() - <days> days | STATS revenue = SUM(total) BY <field> | SORT revenue DESC | LIMIT 3
        - - {tool: execute_esql, with: [*revenue], gives: '{"columns":["revenue","<field>"],"values":[[<a>,"<first>"],[<b>,"<second>"],[<c>,"<third>"]]}'}
      reply: |-
        The top three over the last <days> days:

        | <field> | revenue |
        |---|--:|
        | <first> | $<a> |
        | <second> | $<b> |
        | <third> | $<c> |
    - ask: What is the most common reason for returns in <first>?
      steps:
        - - tool: generate_esql
            with: ["Most common return reason where <field> is <first>"]
            gives: &returns FROM returns | WHERE <field> == "<first>" | STATS returns = COUNT(*) BY reason | SORT returns DESC | LIMIT 2
        - - {tool: execute_esql, with: [*returns], gives: '{"columns":["returns","reason"],"values":[[212,"<cause>"],[87,"arrived late"]]}'}
      reply: It is "<cause>", with 212 returns. "Arrived late" comes second with 87.

- agent: handbook-guide
  weight: 8
  title: "Handbook: <topic>"
  cast:
    topic: [travel expenses, on-call swaps, staff discount, lost laptop]
    question: ["How long do I have to claim travel expenses?", "How do I swap an on-call shift?", "How large is the staff discount?", "I lost my laptop. What do I do?"]
    section: ["7.1", "9.3", "6.4", "11.2"]
    rule:
      - Claim travel expenses within 60 days, with receipts for anything over $25.
      - Agree the swap with a colleague and enter it in the rota at least 24 hours ahead.
      - Staff get 30% off full-price items, up to $2,000 a year.
      - Report a lost laptop to the service desk at once, so that it can be locked.
  turns:
    - ask: <question>
      steps:
        - - {tool: search_handbook, with: [<topic>], gives: '[{"section":"<section>","text":"<rule>"}]'}
      reply: <rule> (Handbook, section <section>)
    - ask: Does that apply to contractors too?
      steps:
        - - {tool: search_handbook, with: [<topic> contractors], gives: "[]"}
      reply: The handbook does not say whether section <section> covers contractors. Please ask the people team.

# Stories with a case are also the cases of the cost experiment. A run that fails its check gives the wrong reply.

- agent: shop-assistant
  weight: 3
  case: budget-tent
  turns:
    - ask: I need a two-person tent for under $300.
      steps:
        - - {tool: search_products, with: [two-person tent], gives: '[{"name":"Ridge 2","price":289,"kg":1.9},{"name":"Alpine 2 Pro","price":479,"kg":1.3}]'}
      reply: The Ridge 2 fits your budget at $289. It sleeps two and weighs 1.9 kg.
      wrong: I recommend the Alpine 2 Pro at $479, which weighs only 1.3 kg.
    - ask: Can I have it by the weekend?
      steps:
        - - {tool: check_stock, with: [Ridge 2], gives: '{"in_stock":14,"delivery":"2 working days"}'}
      reply: It is in stock and takes two working days, so order by Wednesday.

- agent: shop-assistant
  weight: 3
  case: compare-jackets
  hard: true
  turns:
    - ask: Which is better for a wet week of hiking, the Storm shell or the Breeze jacket?
      steps:
        - - {tool: search_products, with: ["Storm shell, Breeze jacket"], gives: '[{"name":"Storm shell","price":219,"waterproof_mm":20000,"g":410},{"name":"Breeze jacket","price":99,"waterproof_mm":1500,"g":160}]'}
        - - tool: compare_products
            with: ["Storm shell ($219, 20,000 mm, 410 g) or Breeze jacket ($99, 1,500 mm, 160 g) for a week of hiking in rain"]
            gives: &jackets >-
              Take the Storm shell ($219). Its 20,000 mm membrane keeps out rain all day, even under a backpack. The
              Breeze jacket ($99) is 250 g lighter, but at 1,500 mm it is a windbreaker and soaks through in steady rain.
      reply: *jackets
      wrong: Both will keep you dry, so take the lighter Breeze jacket at $99.

- agent: shop-assistant
  weight: 2
  case: shoe-stock
  turns:
    - ask: Do you have the Fell Runner shoes in size 43?
      steps:
        - - {tool: check_stock, with: ["Fell Runner, size 43"], gives: '{"in_stock":0,"restock":"in 9 days"}'}
      reply: Size 43 is sold out at the moment. More are due in 9 days.
      wrong: Yes, the Fell Runner is available in size 43.

- agent: shop-assistant
  weight: 2
  case: winter-kit
  turns:
    - ask: What do I need to sleep outside at -10 °C?
      steps:
        - - {tool: search_products, with: [winter sleeping bag], gives: '[{"name":"Drift 800","price":349,"comfort_c":-12},{"name":"Drift 300","price":179,"comfort_c":4}]'}
          - {tool: search_products, with: [insulated sleeping mat], gives: '[{"name":"Tundra mat","price":139,"r_value":5.4}]'}
      reply: Take the Drift 800 sleeping bag ($349, comfortable to -12 °C) and the Tundra mat ($139, R-value 5.4), $488 together.
      wrong: The Drift 300 sleeping bag ($179) is all you need.

- agent: shop-assistant
  weight: 2
  case: gift-idea
  turns:
    - ask: Suggest a gift under $50 for someone who likes camping.
      steps:
        - - {tool: search_products, with: [small camping gift], gives: '[{"name":"Beam headlamp","price":44.9},{"name":"Ember stove","price":64}]'}
        - - {tool: check_stock, with: [Beam headlamp], gives: '{"in_stock":120,"delivery":"2 working days"}'}
      reply: The Beam headlamp ($44.90) is useful on every trip. It is in stock and arrives in two working days.
      wrong: The Ember stove ($64) makes a good gift for a camper.
