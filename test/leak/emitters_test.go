package leak

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"spangraph/auth"
	"spangraph/internal/store"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

const allThatIsStored = `{space{attributeKeys traces(range:{from:"2000-01-01",to:"2100-01-01"},first:200){nodes{
	name input output warnings{message} findings{message} user{userId name} conversation{conversationId title} export(format:EVALSET)
	spans(first:100){nodes{name statusMessage errorType attributes resourceAttributes events{attributes} user{userId name} agent{key name}
		modelCall{model finishReasons serviceTier} toolCall{callId description tool{name}} content{rawInput rawOutput systemInstructions}}}}}}}`

// checkRecordings looks in real emitters' spans for what was said and for who said it, wherever they put it.
func (w *world) checkRecordings() {
	space := w.space + "-recorded"
	said, users := []string{"A-1042", "blue kettle", "You help shop", "north is offline"}, []string{}
	for _, recording := range fixture.Recordings(w) {
		w.write(space, 0, recording.Batch)
		if recording.UserID != "" && recording.Name != "mastra" { // which puts it in a tool's arguments, and content is shown as recorded
			users = append(users, recording.UserID)
		}
	}
	for _, c := range callers[2:5] {
		reply := w.ask(w.client(c, space), allThatIsStored)[0]
		for scope, secrets := range map[auth.Scope][]string{auth.ContentRead: said, auth.IdentityRead: users} {
			at := slices.IndexFunc(secrets, func(secret string) bool { return strings.Contains(reply, secret) })
			if granted := slices.Contains(c.scopes, scope); granted && at < 0 {
				w.Errorf("the %s token saw nothing that needs %s", c.name, scope)
			} else if !granted && at >= 0 {
				place := strings.Index(reply, secrets[at])
				w.Errorf("the %s token saw …%s…", c.name, reply[max(place-300, 0):place+40])
			}
		}
	}
}

// checkEveryDialect plants a marker under each key that a dialect declares for content or identity.
func (w *world) checkEveryDialect() {
	space := w.space + "-dialects"
	var batch store.Batch
	var secretKeys []string
	for i, d := range dialect.Builtin.All() {
		secrets := trace.Attributes{}
		for _, key := range d.Content {
			secrets[strings.Replace(key.Key, "*", "openai", 1)] = content
		}
		for _, key := range slices.Concat(d.Identity, d.Keys[dialect.UserID], d.Fallbacks[dialect.UserID], d.Keys[dialect.UserName]) {
			secrets[strings.TrimSuffix(key, "#")] = identity
		}
		record := trace.Record{TraceID: traceID(i), SpanID: spanID(1), Name: "step", Start: day, End: day.Add(time.Second), Attributes: trace.Attributes{}}
		if len(d.Marks) > 0 {
			mark := d.Marks[0]
			record.Scope.Name, record.Name = strings.TrimSuffix(mark.Scope, "*"), cmp.Or(strings.TrimSuffix(mark.Name, "*"), record.Name)
			if mark.Key != "" {
				record.Attributes[mark.Key] = cmp.Or(mark.Value, "1")
			}
		}
		for key, marker := range secrets {
			record.Attributes[key], secretKeys = marker, append(secretKeys, key)
		}
		record.Events = []trace.Event{{Name: "note", Time: day, Attributes: secrets}}
		batch.Records = append(batch.Records, record)
	}
	w.write(space, int64(len(batch.Records)), batch)

	for _, c := range callers[2:5] {
		visible := slices.DeleteFunc(slices.Clone(c.sees), func(marker string) bool { return marker == otherUser })
		w.expect(c.name+" token on every dialect", w.ask(w.client(c, space), allThatIsStored)[0], visible...)
	}
	for _, key := range secretKeys {
		query := fmt.Sprintf(`{space{spanMetrics(range:%s,filter:{attributes:[{key:%q,prefix:"z"}]}){total{count}}}}`, wholeDay, key)
		if reply := w.ask(w.client(callers[2], space), query)[0]; !strings.Contains(reply, "FORBIDDEN") {
			w.Errorf("a token for structure may filter by %s", key)
		}
	}
}
