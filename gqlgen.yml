# After a change to the schema or to graph/model, run: go tool gqlgen generate
# A field that its type in graph/model lacks becomes a method that package resolvers must have.
schema:
  - schema.graphqls

exec:
  package: generated
  filename: graph/generated/generated.go

model:
  package: model
  filename: graph/model/generated.go

autobind:
  - spangraph/graph/model

skip_mod_tidy: true
omit_complexity: true # graph/cost.go has the rules
omit_getters: true
omit_root_models: true
omit_enum_json_marshalers: true
enable_model_json_omitempty_tag: false # a cursor's hash must tell an empty list from none

models:
  ID:
    model: github.com/99designs/gqlgen/graphql.ID
  Int:
    model: github.com/99designs/gqlgen/graphql.Int
  Long:
    model: github.com/99designs/gqlgen/graphql.Int64
  Float:
    model: spangraph/graph/model.Float
  DateTime:
    model:
      - spangraph/graph/model.DateTime
      - spangraph/graph/model.Moment
  TimeRange:
    fields:
      from: &moment {type: "*spangraph/graph/model.Moment"}
      to: *moment
  SpanFilter:
    fields:
      endedAfter: *moment
      startedFrom: *moment
      startedBefore: *moment
  TraceFilter:
    fields:
      endedAfter: *moment
