package chunk

import (
	"time"

	"spangraph/internal/trace"
)

// score is the format on disk.
type score struct {
	_                                struct{} `cbor:",toarray"`
	TraceID, SpanID                  []byte
	ResponseID, Conversation         string
	Name, Label, Explanation, Author string
	Value                            *float64
	Source                           trace.ScoreSource
	Time                             int64 // in milliseconds
	Withdrawn                        bool
}

// EncodeScore gives the bytes of a score that is kept apart from its trace.
func EncodeScore(s *trace.Score) ([]byte, error) {
	return encoder.Marshal(score{
		TraceID: PackID(s.TraceID), SpanID: PackID(s.SpanID), ResponseID: s.ResponseID, Conversation: s.Conversation, Name: s.Name, Label: s.Label,
		Explanation: s.Explanation, Author: s.Author, Value: s.Value, Source: s.Source, Time: s.Time.UnixMilli(), Withdrawn: s.Withdrawn,
	})
}

// DecodeScore is the reverse of EncodeScore.
func DecodeScore(data []byte) (trace.Score, error) {
	var s score
	err := Unmarshal(data, &s)
	return trace.Score{
		Target: trace.Target{TraceID: UnpackID(s.TraceID), SpanID: UnpackID(s.SpanID), ResponseID: s.ResponseID, Conversation: s.Conversation},
		Name:   s.Name, Label: s.Label, Explanation: s.Explanation, Author: s.Author, Value: s.Value, Source: s.Source,
		Time: time.UnixMilli(s.Time).UTC(), Withdrawn: s.Withdrawn,
	}, err
}
