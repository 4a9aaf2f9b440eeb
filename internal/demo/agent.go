package demo

import (
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

const (
	repeatRate = 0.025 // of an agent that makes a step again for no reason
	apology    = "I could not finish this, because a service that I need failed twice. Please try again in a few minutes."
)

// thread is an agent with the messages that it has seen.
type thread struct {
	agent
	key      string
	messages []string // each as JSON
	cached   int64    // input tokens that the provider holds
	uncached bool     // the provider never finds them again
	stuck    bool     // a tool failed for good, here or in a sub-agent
}

func (w *world) newThread(key string) *thread { return &thread{agent: w.Agents[key], key: key} }

func (c *conversation) agentAttributes(th *thread) trace.Attributes {
	return trace.Attributes{
		dialect.OperationKey: "invoke_agent", dialect.AgentIDKey: th.key, "gen_ai.agent.name": th.Name,
		"gen_ai.provider.name": c.Models[c.modelOf(th)].Provider,
	}
}

// invoke runs an agent for one turn, and gives the failure that ended it, if any.
func (c *conversation) invoke(parent *span, th *thread, t turn) *failure {
	s := c.open(parent, parent.clock, "invoke_agent "+th.Name, "AGENT", c.agentAttributes(th))
	th.add("user", textPart(c.fill.Replace(t.Ask)))
	failed := c.work(s, th, t)
	parent.waitFor(c.close(s, failed))
	return failed
}

func (c *conversation) work(s *span, th *thread, t turn) *failure {
	for _, step := range t.Steps {
		// The model tries the tools that failed once more.
		for attempt := 0; len(step) > 0 && attempt < 2; attempt++ {
			calls := c.toolCalls(step)
			if failed := c.chatWithRetry(s, th, calls); failed != nil {
				return failed
			}
			unfinished := c.executeAll(s, th, step, calls)
			if attempt == 0 && len(unfinished) == 0 && c.Tools[step[0].Tool].onlyReads() && c.strikes(repeatRate, s.clock) {
				unfinished = step[:1]
			}
			step = unfinished
		}
		if th.stuck = len(step) > 0; th.stuck {
			t.Reply = apology
			break
		}
	}
	return c.chatWithRetry(s, th, []part{textPart(c.fill.Replace(t.Reply))})
}

func (t tool) onlyReads() bool { return !t.Writes && t.Agent == "" }

func (c *conversation) toolCalls(step []use) []part {
	calls := make([]part, len(step))
	for i, u := range step {
		arguments := map[string]string{}
		for j, parameter := range c.Tools[u.Tool].Parameters {
			arguments[parameter] = c.fill.Replace(u.With[j])
		}
		calls[i] = part{Type: "tool_call", ID: "call_" + c.hex(), Name: u.Tool, Arguments: encode(arguments)}
	}
	return calls
}

// executeAll runs the tools of a step side by side, and gives those that failed.
func (c *conversation) executeAll(s *span, th *thread, step []use, calls []part) (unfinished []use) {
	start := s.clock
	for i, u := range step {
		result, ok := c.execute(s, start, u, calls[i])
		th.add("tool", part{Type: "tool_call_response", ID: calls[i].ID, Response: result})
		if !ok {
			unfinished = append(unfinished, u)
		}
	}
	return unfinished
}

func (c *conversation) execute(parent *span, at time.Time, u use, call part) (result string, ok bool) {
	t := c.Tools[u.Tool]
	s := c.open(parent, at, "execute_tool "+u.Tool, "TOOL", trace.Attributes{
		dialect.OperationKey: "execute_tool", "gen_ai.tool.name": u.Tool, "gen_ai.tool.type": "extension",
		"gen_ai.tool.description": t.Description, "gen_ai.tool.call.id": call.ID, "gen_ai.tool.call.arguments": call.Arguments,
	})
	result = c.fill.Replace(u.Gives)
	var failed *failure
	switch {
	case c.strikes(t.Fails.Rate, at):
		failed = &t.Fails
		s.clock = s.clock.Add(t.Fails.After)
	case t.Agent != "":
		helper := c.newThread(t.Agent)
		failed = c.invoke(s, helper, turn{Ask: u.With[0], Steps: u.Steps, Reply: u.Gives})
		if helper.stuck {
			failed = &failure{Type: "SubAgentError", Message: helper.Name + " could not finish"}
		}
		result = encode(map[string]string{"answer": result})
	case t.Prompt != "":
		c.prompt(s, t.Prompt, u.With[0], result)
		result = encode(map[string]string{"answer": result})
	default:
		if t.Embeds {
			c.embed(s, u.With[0])
		}
		s.clock = s.clock.Add(c.around(t.Takes))
	}

	if failed == nil {
		s.Attributes["gen_ai.tool.call.result"] = result
	} else {
		result = encode(map[string]string{"error": failed.Message})
	}
	parent.waitFor(c.close(s, failed))
	if failed != nil && c.service == "" { // Agent Builder keeps the cause in the event alone
		s.StatusMessage, s.Attributes[dialect.ErrorTypeKey] = "tool_error", "tool_error"
	}
	return result, failed == nil
}

// toolDefinitions gives the JSON that describes each agent's tools to its model.
func (s script) toolDefinitions() map[string]string {
	byAgent := map[string]string{}
	for key, a := range s.Agents {
		var definitions []map[string]any
		for _, name := range a.Tools {
			t := s.Tools[name]
			properties := map[string]any{}
			for _, parameter := range t.Parameters {
				properties[parameter] = map[string]string{"type": "string"}
			}
			definitions = append(definitions, map[string]any{
				"type": "function", "name": name, "description": t.Description,
				"parameters": map[string]any{"type": "object", "properties": properties, "required": t.Parameters},
			})
		}
		if definitions != nil {
			byAgent[key] = encode(definitions)
		}
	}
	return byAgent
}
