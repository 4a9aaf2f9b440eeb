package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/alecthomas/kong"

	"spangraph/auth"
	"spangraph/internal/access"
	"spangraph/internal/fault"
	"spangraph/internal/otlp"
	"spangraph/internal/store"
	"spangraph/internal/store/embedded"
	"spangraph/internal/trace/dialect"
	"spangraph/internal/tracefile"
)

type importCommand struct {
	Files []string `arg:"" name:"file" help:"Traces or logs: OTLP as JSON or protobuf, a download from Jaeger, Tempo or Grafana, Python console output, or Elasticsearch hits; plain, gzip or zstd. - is standard input."`
	Space string   `placeholder:"ID" help:"The space for all of it. Default: each resource's data_stream.namespace, else \"default\"."`
	To    string   `placeholder:"URL" help:"Send to a running server's OTLP/HTTP address, such as http://127.0.0.1:4318, and not to a data folder."`

	folderFlag
	ContentRetention *retention `placeholder:"AGE" help:"As in serve, for the whole folder: content older than this is left out or deleted. 0 keeps none."`
	OpenAttribute    []string   `placeholder:"PATTERN" help:"Attributes of unknown meaning that --content-retention keeps. Repeats."`
	countingFlags    `group:"Counting"`
	otlpLimitFlags   `group:"Limits"`
}

func (*importCommand) Help() string {
	return `Importing a file again changes nothing. With --to, the token is $SPANGRAPH_TOKEN; dev needs none.

    spangraph import --space sales traces.jsonl logs.jsonl.gz`
}

func (c *importCommand) Run(ctx context.Context, command *kong.Context) (err error) {
	if c.Space != "" {
		if err := store.CheckSpace(c.Space); err != nil {
			return err
		}
	}
	if err := checkLimits(command); err != nil {
		return err
	}
	if c.To != "" {
		client, err := c.client(command)
		if err != nil {
			return err
		}
		return importFiles(ctx, client, c.Files, c.Space, c.otlpLimits())
	}

	dir, err := c.orDefault()
	if err != nil {
		return err
	}
	rules, err := c.rules()
	if err != nil {
		return err
	}
	policy := access.NewPolicy(dialect.In(rules), c.OpenAttribute, slog.Default())
	folder, err := embedded.Open(retentionFlags{ContentRetention: c.ContentRetention}.keeping(c.folderConfig(dir, rules), policy))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()
	return errors.Join(importFiles(ctx, folder, c.Files, c.Space, c.otlpLimits()), folder.Settle(context.WithoutCancel(ctx)))
}

func (c *importCommand) client(command *kong.Context) (*otlp.Client, error) {
	for _, flag := range []string{"data-dir", "content-retention", "prices", "dialects", "cost-attribute", "agent-traces-only", "max-trace-spans"} {
		if typed(command, flag) {
			return nil, fmt.Errorf("--%s does not go with --to: the running server has its own", flag)
		}
	}
	if err := checkURL("--to", c.To, clientToken, "http", "https"); err != nil {
		return nil, err
	}
	token, err := clientToken.read()
	if err != nil {
		return nil, err
	}
	return otlp.NewClient(c.To, token)
}

// importFiles goes on after a bad file, and fails at the end.
func importFiles(ctx context.Context, writer store.Writer, paths []string, space string, limits otlp.Limits) error {
	var failures []error
	for _, path := range paths {
		imported, err := importFile(ctx, writer, tracefile.File{Name: path, Space: space, Limits: limits})
		if err == nil || imported.Spans+imported.Logs > 0 {
			fmt.Printf("%s: %s\n", path, tally(imported.Spans, imported.Logs))
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%s: interrupted; import it again to finish", path)
		}
		rejected := imported.Rejected
		leftOut := fmt.Errorf("%s: left out %s: %s", path, tally(rejected.Spans, rejected.Logs), rejected.Reason)
		if rejected.Spans+imported.LostLogs > 0 {
			failures = append(failures, leftOut)
		} else if rejected.Logs > 0 { // most log files also hold lines that belong to no span
			fmt.Fprintln(os.Stderr, leftOut)
		}
		if err != nil && fault.Of(err).Code == fault.Unauthenticated {
			return fmt.Errorf("%w; set %s to a token with the scope %s", err, clientToken, auth.TracesWrite)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func tally(spans, logs int) string {
	plural := func(count int, noun string) string {
		if count != 1 {
			noun += "s"
		}
		return fmt.Sprint(count, " ", noun)
	}
	return plural(spans, "span") + ", " + plural(logs, "log record")
}

func importFile(ctx context.Context, writer store.Writer, file tracefile.File) (tracefile.Imported, error) {
	source, err := openInput(file.Name)
	if err != nil {
		return tracefile.Imported{}, err
	}
	defer source.Close()
	var size int64
	if info, err := source.Stat(); err == nil {
		size = info.Size()
	}
	var done func()
	file.Content, done = withProgress(source, file.Name, size)
	defer done()
	return file.Import(ctx, writer)
}
