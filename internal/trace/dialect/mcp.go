package dialect

import (
	"strings"

	"spangraph/internal/trace"
)

const (
	mcpMethodKey = "mcp.method.name"
	mcpToolCall  = "tools/call"
)

var mcp = &Dialect{
	Name: "mcp", Title: "MCP clients and servers",
	Marks:     keys(mcpMethodKey),
	Kinds:     []Kinds{{Key: mcpMethodKey, Values: map[string]trace.Kind{mcpToolCall: trace.KindTool}}},
	Structure: []string{"mcp.protocol.version", "jsonrpc.request.id", "rpc.response.status_code"},
	Lacks:     []Fact{factModel, factTokens, factCache, factReasoning, factCost, factUser, factConversation, factAgent, factContent},

	Finish: func(r *Reading) {
		if r.Kind != trace.KindTool {
			return
		}
		r.Traits |= trace.RelaysTool
		if _, name, ok := strings.Cut(r.Record.Name, mcpToolCall); ok && r.text(ToolName) == "" {
			if r.Tool.Name = strings.TrimSpace(name); r.Tool.Name == "" {
				r.Tool.Name = mcpToolCall
				r.Traits |= trace.PartOfTool // of whichever tool is above it
			}
		}
	},
}
