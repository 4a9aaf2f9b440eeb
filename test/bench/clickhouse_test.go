package bench

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"spangraph/internal/corpus"
	"spangraph/internal/trace"
)

// clickHouseTable has a column for each common key beside the map of all, as the trace stores on ClickHouse do.
const clickHouseTable = `CREATE TABLE spans (
	ts DateTime64(9, 'UTC'), trace String, span String, parent String, name LowCardinality(String), ns Int64, failed Bool,
	a Map(LowCardinality(String), String) CODEC(ZSTD),
	op LowCardinality(String) DEFAULT a['gen_ai.operation.name'], agent LowCardinality(String) DEFAULT a['gen_ai.agent.id'],
	model LowCardinality(String) DEFAULT a['gen_ai.request.model'], provider LowCardinality(String) DEFAULT a['gen_ai.provider.name'],
	user String DEFAULT a['user.hash'], conversation String DEFAULT a['gen_ai.conversation.id'],
	input Int64 DEFAULT toInt64OrZero(a['gen_ai.usage.input_tokens']), output Int64 DEFAULT toInt64OrZero(a['gen_ai.usage.output_tokens'])
) ENGINE MergeTree ORDER BY ts`

// clickHouse is chDB in a process of its own, which times each statement itself.
type clickHouse struct {
	tb      testing.TB
	in      io.Writer
	replies io.Reader
}

func newClickHouse(tb testing.TB, python string, options corpus.Options) *clickHouse {
	cmd := exec.Command(python, "../../scripts/clickhouse.py", tb.TempDir())
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	replies, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	c := &clickHouse{tb, in, bufio.NewReader(replies)}
	c.run(clickHouseTable)
	c.run("INSERT INTO spans FROM INFILE '" + clickHouseRows(tb, options) + "' FORMAT JSONEachRow")
	c.run("OPTIMIZE TABLE spans FINAL")
	return c
}

func clickHouseRows(tb testing.TB, options corpus.Options) (path string) {
	return writeFile(tb, "rows.json", func(out io.Writer) (err error) {
		rows := json.NewEncoder(out)
		for batch := range corpus.Batches(options) {
			for _, r := range batch.Records {
				attributes := map[string]string{}
				for key, value := range r.Attributes {
					attributes[key] = fmt.Sprint(value)
				}
				err = cmp.Or(err, rows.Encode(map[string]any{
					"ts": r.Start.Format("2006-01-02 15:04:05.000000000"), "trace": r.TraceID, "span": r.SpanID, "parent": r.ParentID, "name": r.Name,
					"ns": r.End.Sub(r.Start), "failed": r.Status == trace.StatusError, "a": attributes,
				}))
			}
		}
		return err
	})
}

func (c *clickHouse) run(statement string) (took time.Duration, rows int64) {
	_, err := fmt.Fprintln(c.in, strings.ReplaceAll(statement, "\n", " "))
	if err == nil {
		_, err = fmt.Fscanln(c.replies, &took, &rows)
	}
	if err != nil {
		c.tb.Fatal(statement, err)
	}
	return took, rows
}

func (c *clickHouse) ask(q twin, w window) time.Duration {
	took, rows := c.run(strings.ReplaceAll(q.SQL, "{W}", fmt.Sprintf("ts >= toDateTime(%d) AND ts < toDateTime(%d)", w.from.Unix(), w.to.Unix())))
	expectRows(c.tb, q, rows)
	return took
}
