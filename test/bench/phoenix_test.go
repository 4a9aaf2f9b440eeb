package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spangraph/internal/corpus"
	"spangraph/internal/store"
	"spangraph/internal/store/storetest/fixture"
	"spangraph/internal/trace"
	"spangraph/test/harness"
)

// phoenix is a running Arize Phoenix, loaded with the same corpus.
type phoenix struct {
	client     harness.Client
	url        string
	reads      reads
	ingestRate float64
}

// Loading takes a quarter of an hour, so the corpus stays between runs and the rate is measured on a sample.
const phoenixSample = 3000

func newPhoenix(tb testing.TB, url string, spans int) *phoenix {
	p := &phoenix{url: url, client: harness.Client{URL: url + "/graphql"}}
	p.reads = reads{windows: &slider{corpusEnd.Add(time.Second)}, document: string(fixture.Read(tb, "operations/phoenix.graphql"))}
	p.reads.ledger = p.load(tb, "corpus", corpusOf(store.DefaultSpace, spans))
	p.client = p.client.With(harness.Variables{"name": "corpus", "project": p.project(tb, "corpus").Get("id").Str})

	sample := corpusOf(store.DefaultSpace, phoenixSample)
	sample.Seed = uint64(time.Now().Unix()) // new ids
	name := fmt.Sprint("sample-", sample.Seed)
	took := timed(func() { p.load(tb, name, sample) })
	p.ingestRate = p.project(tb, name).Get("recordCount").Float() / took.Seconds()
	return p
}

func (p *phoenix) project(tb testing.TB, name string) gjson.Result {
	return p.client.With(harness.Variables{"name": name}).
		Query(tb, `query($name: String!) { getProjectByName(name: $name) { id recordCount } }`).Get("getProjectByName")
}

// load sends what the project lacks of a corpus. It returns once Phoenix has stored the spans, which is
// long after it has acknowledged them.
func (p *phoenix) load(tb testing.TB, project string, options corpus.Options) (ledger []corpus.Round) {
	stored := func() int { return int(p.project(tb, project).Get("recordCount").Int()) }
	waitFor := func(spans int) {
		for deadline := time.Now().Add(time.Hour); stored() < spans; time.Sleep(500 * time.Millisecond) {
			if time.Now().After(deadline) {
				tb.Fatal("Phoenix has stopped storing spans")
			}
		}
	}
	before, sent := stored(), 0
	for records := range batchesOf(options, &ledger) {
		if sent += len(records); sent > before {
			waitFor(sent - 10*batchSize)
			export(tb, p.url, "none", protobufOf(tb, records, trace.Attributes{"openinference.project.name": project}))
		}
	}
	waitFor(sent)
	return ledger
}

var phoenixRows = map[string]string{
	"TracePage": "getProjectByName.spans.edges", "OneTrace": "getTraceByOtelId.spans.edges",
	"TokensByModel": "getProjectByName.topModelsByTokenCount", "SessionPage": "getProjectByName.sessions.edges",
	"LatencySeries": "getProjectByName.traceLatencyMsPercentileTimeSeries.data",
}

// ask sends the one operation alone, so that Phoenix does not validate the others. It checks only that
// there is an answer, since Phoenix counts by its own rules.
func (p *phoenix) ask(tb testing.TB, name string) (check func()) {
	w := p.reads.windows.next()
	_, operation, _ := strings.Cut(p.reads.document, "query "+name)
	operation, _, _ = strings.Cut(operation, "\nquery ")
	reply := p.client.With(harness.Variables{"id": p.reads.nextRound().TraceID, "range": harness.Variables{"start": w.from, "end": w.to}}).
		Send(tb, "query "+name+operation)
	return func() {
		if harness.Data(tb, gjson.ParseBytes(reply)).Get(phoenixRows[name]+".#").Int() == 0 {
			tb.Errorf("Phoenix has no rows for %s: %s", name, reply)
		}
	}
}
