package demo

import (
	"time"

	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// collectFeedback lets some users rate the round that has just ended, and a judge read some others.
func (c *conversation) collectFeedback(end time.Time, answered bool) {
	if c.judges.chance(0.25) {
		thumbs := trace.Score{Name: "thumbs", Value: new(0.0), Label: "down", Source: trace.ScoreByHuman, Author: c.root.Text("user.id")}
		if answered && c.judges.chance(0.85) {
			thumbs.Value, thumbs.Label = new(1.0), "up"
		}
		c.score(thumbs, end.Add(c.judges.around(20*time.Second)))
	}
	if c.judges.chance(0.3) {
		c.judge(end, answered && c.judges.chance(0.92))
	}
}

func (c *conversation) judge(end time.Time, right bool) {
	verdict := trace.Score{Name: "correctness", Source: trace.ScoreByModel, Label: "fail", Explanation: "The reply does not answer the question from what the tools returned."}
	points := 1 + c.judges.IntN(4)
	if right {
		verdict.Label, verdict.Explanation, points = "pass", "The reply agrees with what the tools returned.", points+6
	}
	verdict.Value = new(float64(points) / 10)
	c.score(verdict, end.Add(c.judges.around(time.Minute)))
}

func (c *conversation) score(score trace.Score, at time.Time) {
	if score.TraceID, score.Time = c.traceID, at.UTC(); !at.After(c.now) {
		c.scores = append(c.scores, dialect.LogOf(&score))
	}
}
