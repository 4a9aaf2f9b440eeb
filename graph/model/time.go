package model

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"spangraph/internal/fault"
	"spangraph/internal/query/report"
)

// Moment is a DateTime argument. It stays relative until it is used, since a cursor brings its own now.
type Moment struct {
	Fixed  *time.Time
	IsDate bool
	Ago    time.Duration
}

var (
	relativeTime = regexp.MustCompile(`^now(?:-([0-9]{1,10})([smhdw]))?$`)
	units        = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour}
)

// longestAgo reaches back before any span, and fits a time.Duration.
const longestAgo = 250 * 365 * 24 * time.Hour

// At gives the time that is meant.
func (m Moment) At(now time.Time) time.Time {
	if m.Fixed != nil {
		return *m.Fixed
	}
	return now.Add(-m.Ago)
}

// In is At with a date standing for the start of that day in a zone.
func (m Moment) In(zone *time.Location, now time.Time) time.Time {
	if !m.IsDate {
		return m.At(now)
	}
	return report.DayStart(*m.Fixed, zone)
}

// UnmarshalGQL implements graphql.Unmarshaler.
func (m *Moment) UnmarshalGQL(value any) error {
	text, _ := value.(string)
	if match := relativeTime.FindStringSubmatch(text); match != nil {
		*m = Moment{}
		if count, err := strconv.ParseInt(match[1], 10, 64); err == nil {
			unit := units[match[2]]
			m.Ago = time.Duration(min(count, int64(longestAgo/unit))) * unit
		}
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil && t.UTC().Year() >= 0 && t.UTC().Year() <= 9999 { // an offset can leave RFC 3339's years
			*m = Moment{Fixed: new(t.UTC()), IsDate: layout == time.DateOnly}
			return nil
		}
	}
	return fault.New(fault.BadUserInput,
		"%.60q is not a time: use RFC 3339 with an offset (2026-05-11T06:30:00Z), a date (2026-05-11), now, or now-24h", fmt.Sprint(value))
}

// MarshalGQL writes a text that UnmarshalGQL reads back. gqlgen asks it of every scalar.
func (m Moment) MarshalGQL(w io.Writer) {
	if m.IsDate {
		_, _ = fmt.Fprintf(w, "%q", m.Fixed.Format(time.DateOnly))
		return
	} else if m.Fixed != nil {
		MarshalDateTime(*m.Fixed).MarshalGQL(w)
		return
	}
	_, _ = fmt.Fprintf(w, `"now-%ds"`, m.Ago/time.Second)
}

// AppendDateTime writes a time as a JSON string.
func AppendDateTime(buffer []byte, t time.Time) []byte {
	return append(t.UTC().AppendFormat(append(buffer, '"'), time.RFC3339Nano), '"')
}

// MarshalDateTime is the output of the DateTime scalar.
func MarshalDateTime(t time.Time) graphql.Marshaler {
	return graphql.WriterFunc(func(w io.Writer) { _, _ = w.Write(AppendDateTime(nil, t)) })
}

// UnmarshalDateTime completes the pair that gqlgen binds to. Arguments are Moments.
func UnmarshalDateTime(value any) (time.Time, error) { return graphql.UnmarshalTime(value) }
