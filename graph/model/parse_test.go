package model

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/loaders"
)

var now = time.Date(2026, 5, 11, 12, 0, 0, 0, time.UTC)

var times = map[string]string{
	"now": "2026-05-11T12:00:00Z", "now-90s": "2026-05-11T11:58:30Z", "now-5m": "2026-05-11T11:55:00Z",
	"now-24h": "2026-05-10T12:00:00Z", "now-7d": "2026-05-04T12:00:00Z", "now-2w": "2026-04-27T12:00:00Z",
	"2026-05-01": "2026-05-01T00:00:00Z", "2026-05-01T05:45:00.5+05:45": "2026-05-01T00:00:00.5Z",
	"": "", "now-": "", "now-1": "", "now-1y": "", "now--1h": "", "now\n": "", "2026-02-30": "", "2026-05-01T10:00:00": "",
}

func TestTimes(t *testing.T) {
	for text, want := range times {
		var moment Moment
		got := ""
		if moment.UnmarshalGQL(text) == nil {
			got = moment.At(now).Format(time.RFC3339Nano)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzTimes(f *testing.F) {
	for text := range times {
		f.Add(text)
	}
	f.Add("now-9999999999w")
	f.Add("9999-12-31T23:59:59-23:00")
	f.Add("0000-01-01T00:00:00+01:00")
	f.Fuzz(func(t *testing.T, text string) {
		var moment, again Moment
		if err := moment.UnmarshalGQL(text); err != nil {
			if fault.Of(err).Code != fault.BadUserInput {
				t.Fatal(err)
			}
			return
		}
		if _, err := json.Marshal(moment); err != nil || moment.Ago < 0 {
			t.Fatalf("%q became %+v, which a cursor cannot hash or which overflowed: %v", text, moment, err)
		}
		var written bytes.Buffer
		moment.MarshalGQL(&written)
		if err := again.UnmarshalGQL(string(bytes.Trim(written.Bytes(), `"`))); err != nil || !again.At(now).Equal(moment.At(now)) {
			t.Fatalf("%q does not read back from %s: %v", text, &written, err)
		}
	})
}

func FuzzNodeIDs(f *testing.F) {
	for _, seed := range []string{"", "a:b:c", "\x00\xff", "é`\"|*", NodeID(query.Tool, loaders.Key{Space: "s", ID: "x"}), "MTp0b29sOnM6eB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range nodeKinds {
			key := loaders.Key{Space: "sales-eu", ID: text}
			if gotKind, gotKey, err := ParseNodeID(NodeID(kind, key)); err != nil || gotKind != kind || gotKey != key {
				t.Fatalf("%s %q reads back as %s %q: %v", kind, key, gotKind, gotKey, err)
			}
		}
		if kind, key, err := ParseNodeID(text); err == nil && NodeID(kind, key) != text || err != nil && fault.Of(err).Code != fault.BadUserInput {
			t.Fatalf("%q is neither the one id of a node nor bad input: %v", text, err)
		}
	})
}
