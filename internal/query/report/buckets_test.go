package report

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"spangraph/internal/query"
)

func at(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return t
}

func cut(t interface{ Fatal(...any) }, r query.Range, interval Interval, zoneName string) *Buckets {
	zone, err := Zone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	buckets, err := NewBuckets(r, interval, zone, 1000)
	if err != nil {
		t.Fatal(err)
	}
	return buckets
}

func TestBucketsFollowTheZonesClock(t *testing.T) {
	for _, test := range []struct {
		name, zone string
		interval   Interval
		from, to   string
		starts     string
		step       time.Duration
	}{
		{"days in UTC", "UTC", Day, "2026-05-10 06:00", "2026-05-12 00:00", "05-10 00:00, 05-11 00:00", day},
		{"a day of 23 hours", "Europe/Berlin", Day, "2026-03-29 00:00", "2026-03-30 12:00", "03-28 23:00, 03-29 22:00", time.Hour},
		{"a day of 25 hours", "America/Los_Angeles", Day, "2026-11-01 07:00", "2026-11-02 09:00", "11-01 07:00, 11-02 08:00", time.Hour},
		{"a repeated hour", "Europe/Berlin", Hour, "2026-10-25 00:00", "2026-10-25 02:30", "10-25 00:00, 10-25 01:00, 10-25 02:00", time.Hour},
		{"45 minutes ahead", "Asia/Kathmandu", Hour, "2026-05-10 06:00", "2026-05-10 07:00", "05-10 05:15, 05-10 06:15", 15 * time.Minute},
		{"half an hour of summer time", "Australia/Lord_Howe", Hour, "2026-10-03 14:30", "2026-10-03 16:01", "10-03 14:30, 10-03 15:30, 10-03 16:00", 15 * time.Minute},
		{"a day without midnight", "America/Havana", Day, "2026-03-08 04:30", "2026-03-09 05:00", "03-07 05:00, 03-08 05:00, 03-09 04:00", time.Hour},
		{"a day with two midnights", "America/Havana", Day, "2026-11-01 05:30", "2026-11-02 06:00", "11-01 04:00, 11-02 05:00", time.Hour},
		{"a day left out", "Pacific/Apia", Day, "2011-12-29 12:00", "2011-12-30 12:00", "12-29 10:00, 12-30 10:00", time.Hour},
		{"weeks from Monday", "UTC", Week, "2026-05-10 23:00", "2026-05-19 00:00", "05-04 00:00, 05-11 00:00, 05-18 00:00", day},
		{"months", "Europe/Berlin", Month, "2026-02-28 23:00", "2026-04-02 00:00", "02-28 23:00, 03-31 22:00", time.Hour},
		{"the end of a leap year", "Europe/Berlin", Day, "2040-12-31 12:00", "2041-01-01 12:00", "12-30 23:00, 12-31 23:00", time.Hour},
		{"one bucket has no inner edge", "Asia/Kathmandu", FiveMinutes, "2026-05-10 06:01", "2026-05-10 06:02", "05-10 06:00", day},
	} {
		buckets := cut(t, query.Range{From: at(test.from), To: at(test.to)}, test.interval, test.zone)
		var starts []string
		for _, start := range buckets.Starts {
			starts = append(starts, start.Format("01-02 15:04"))
		}
		if got := strings.Join(starts, ", "); got != test.starts || buckets.Step() != test.step {
			t.Errorf("%s: got %s in steps of %v, want %s in steps of %v", test.name, got, buckets.Step(), test.starts, test.step)
		}
	}
}

func TestAutoTakesTheFinestIntervalOfAtMost200Buckets(t *testing.T) {
	for length, want := range map[time.Duration]Interval{
		200 * time.Minute: Minute, 201 * time.Minute: FiveMinutes, day: FifteenMinutes, 7 * day: Hour, 30 * day: Day, 365 * day: Week, 9000 * day: Month,
	} {
		from := at("2001-01-01 00:00")
		if got := cut(t, query.Range{From: from, To: from.Add(length)}, Auto, "UTC").Interval; got != want {
			t.Errorf("%v: got %s, want %s", length, got, want)
		}
	}
}

func TestAStepLandsInTheBucketOfItsLocalDate(t *testing.T) {
	zones := []string{"UTC", "America/Sao_Paulo", "America/Havana", "Pacific/Chatham", "Australia/Lord_Howe", "Africa/Casablanca", "Africa/Monrovia"}
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom(zones).Draw(t, "zone")
		from := time.Unix(rapid.Int64Range(0, 2_000_000_000).Draw(t, "from"), 0).UTC()
		buckets := cut(t, query.Range{From: from, To: from.Add(400 * day)}, Day, name)
		zone, _ := Zone(name)
		step := buckets.Step().Milliseconds()
		for moment := from; moment.Before(from.Add(400 * day)); moment = moment.Add(317 * time.Minute) {
			start := buckets.Starts[buckets.indexOf(moment.UnixMilli()/step*step)]
			if start.In(zone).Format(time.DateOnly) != moment.In(zone).Format(time.DateOnly) {
				t.Fatalf("%v is in the bucket from %v", moment.In(zone), start.In(zone))
			}
		}
	})
}
