package mcp

func describeSpace() tool {
	const query = `query($space: ID, $allTime: TimeRange = {from: "1970-01-01"}) {
		viewer { scopes expiresAt }
		spaces { id }
		space(id: $space) {
			id attributeKeys resourceAttributeKeys scoreNames
			oldest: traces(range: $allTime, first: 1, orderBy: {direction: ASC}) { nodes { startTime } }
			newest: traces(range: $allTime, first: 1) { nodes { startTime } }
		}
	}`
	return tool{
		name: "describe_space", title: "Describe a space",
		description: "Says what there is to ask about: the token's scopes, the spaces that hold traces, and for one space " +
			"when its oldest and newest traces started, which attribute keys its spans and their resources have, and the names of its scores.",
		input:      only(properties{"space": spaceArgument()}),
		textLength: shortText,
		plan: func(arguments object) plan {
			return plan{query: query, variables: arguments, shows: contentAndIdentity, finish: func(a *answer) {
				space := at[object](a.Data, "space")
				for _, end := range []string{"oldest", "newest"} {
					for _, trace := range at[[]any](space, end, "nodes") {
						space[end+"Trace"] = at[string](trace, "startTime")
					}
					delete(space, end)
				}
				if space["newestTrace"] == nil {
					a.note("The token sees no traces in this space.")
				}
			}}
		},
	}
}

func graphQL() tool {
	return tool{
		name: "graphql", title: "Run a GraphQL query",
		description: "Runs a read-only GraphQL query, for what the other tools lack: whole prompts and tool results, conversations, " +
			"attributes, histograms, or several spaces at once. The schema is the resource " + schemaURI + `, and introspection works: ` +
			`{ __type(name: "Span") { fields { name description } } }. For example: { space { trace(traceId: "…") { span(spanId: "…") { ` +
			`attributes content { inputMessages { role text } outputMessages { role text } toolArguments toolResult } } } } }`,
		input: only(properties{
			"query":     text("One query operation, with its fragments."),
			"variables": {Type: "object", Description: "The values of its variables."},
		}, "query"),
		textLength: maxAnswerBytes,
		plan: func(arguments object) plan {
			return plan{query: at[string](arguments, "query"), variables: at[object](arguments, "variables"), shows: contentAndIdentity}
		},
	}
}
