package storetest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"spangraph/internal/query"
	"spangraph/internal/store"
)

// walk follows the cursors for up to this many pages and gives the labels of all rows.
func (s *suite) walk(t *testing.T, subject query.Subject, page query.Page, pages int) []string {
	t.Helper()
	var labels []string
	for range pages {
		positions := s.agreeOnPage(t, subject, page)
		labels = append(labels, s.labelsOf(positions)...)
		if page.Limit == 0 || len(positions) < page.Limit || t.Failed() {
			break
		}
		page.After = &positions[len(positions)-1]
	}
	return labels
}

func (s *suite) testPages(t *testing.T) {
	expect := func(t *testing.T, subject query.Subject, in scope, order query.Order, limit int, want string) {
		t.Helper()
		page := in.page()
		page.Order, page.Limit = order, limit
		if got := strings.Join(s.walk(t, subject, page, 20), " "); got != want {
			t.Errorf("%s by %+v in pages of %d\n   got %s\n  want %s", subject, order, limit, got, want)
		}
	}
	newest := query.Order{By: query.Start, Descending: true}

	t.Run("every order", func(t *testing.T) {
		in := s.freshDay()
		var batches []store.Batch
		for i, call := range []*node{
			chat(300, 0).as("p").during(0, 2*time.Second),
			chat(100, 0).as("q").during(0, 4*time.Second).model("large"),
			chat(400, 0).as("r").during(0, time.Second).model("house"),
			chat(200, 0).as("s").during(0, 3*time.Second).with(keyCost, 0.5),
		} {
			batches = append(batches, s.build(in.at(time.Duration(5*i)*time.Hour), call))
		}
		s.write(t, s.space, batches...)
		for by, want := range map[query.Number][2]string{
			query.Start:       {"p q r s", "s r q p"},
			query.Duration:    {"r p s q", "q s p r"},
			query.TotalTokens: {"q s p r", "r p s q"},
			query.Cost:        {"p q s r", "s q p r"}, // the unpriced one is last either way
		} {
			for _, subject := range []query.Subject{query.Traces, query.Spans} {
				expect(t, subject, in, query.Order{By: by}, 3, want[0])
				expect(t, subject, in, query.Order{By: by, Descending: true}, 1, want[1])
			}
		}
	})

	t.Run("ties and nulls go by id", func(t *testing.T) {
		in := s.freshDay()
		var batches []store.Batch
		for _, id := range []string{"3", "1", "5", "2", "4"} {
			batches = append(batches, s.buildAs(strings.Repeat("e", 31)+id, in.at(time.Hour), tool("t").as(id)))
		}
		s.write(t, s.space, batches...)
		for _, order := range []query.Order{newest, {By: query.Duration}, {By: query.Cost, Descending: true}} {
			expect(t, query.Traces, in, order, 2, "1 2 3 4 5")
			expect(t, query.Spans, in, order, 2, "1 2 3 4 5")
		}
	})

	t.Run("a long trace goes by its start", func(t *testing.T) {
		in := s.freshDay()
		long := agent("a", chat(1, 1).during(90*time.Second, time.Second)).as("long").during(0, 100*time.Second)
		short := agent("a").as("short").during(10*time.Second, 10*time.Second)
		s.write(t, s.space, s.build(in.at(time.Hour), long), s.build(in.at(time.Hour), short))
		expect(t, query.Traces, in, newest, 1, "short long")
	})

	t.Run("a trace without a root has its place", func(t *testing.T) {
		in := s.freshDay()
		s.write(t, s.space,
			s.build(in.at(time.Hour), round("a", chat(1, 1)).as("first")),
			s.build(in.at(2*time.Hour), round("a", chat(1, 1), chat(1, 1).during(2*time.Hour, time.Second)).as("running").lost()),
			s.build(in.at(3*time.Hour), round("a", chat(1, 1)).as("last")))
		expect(t, query.Traces, in, newest, 1, "last running first")
		expect(t, query.Traces, in.between(150*time.Minute, day), newest, 1, "last")
	})

	t.Run("many traces that began earlier run beside the page", func(t *testing.T) {
		in := s.freshDay()
		batches := []store.Batch{
			s.build(in.at(2*time.Hour), round("a").as("newest")),
			s.build(in.at(110*time.Minute), round("a", chat(1, 1)).as("running").lost()),
			s.build(in.at(100*time.Minute), round("a").as("older")),
			s.build(in.at(99*time.Minute), round("a").as("oldest")),
		}
		for range 40 {
			batches = append(batches, s.build(in.at(90*time.Minute), round("a", chat(1, 1).during(40*time.Minute, time.Second))))
		}
		s.write(t, s.space, batches...)
		page := in.page()
		page.Order, page.Limit = newest, 2
		if got := strings.Join(s.walk(t, query.Traces, page, 2), " "); got != "newest running older oldest" {
			t.Errorf("got %s", got)
		}
	})

	t.Run("the newest 20 of 100, twice", func(t *testing.T) {
		in := s.freshDay()
		var batches []store.Batch
		var want []string
		for i := range 100 {
			root := round("a", chat(10, 1)).as(strconv.Itoa(i))
			batches = append(batches, s.build(in.at(time.Duration(i)*13*time.Minute), root))
			want = append(want, fmt.Sprint(99-i))
		}
		s.write(t, s.space, batches...)
		page := in.page()
		page.Order, page.Limit = newest, 20
		for range 2 {
			if got := s.walk(t, query.Traces, page, 1); !slices.Equal(got, want[:20]) {
				t.Errorf("got %v", got)
			}
		}
		expect(t, query.Traces, in, newest, 20, strings.Join(want, " "))
	})
}
