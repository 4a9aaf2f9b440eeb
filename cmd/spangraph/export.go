package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"spangraph/internal/export"
)

type exportCommand struct {
	File      string   `arg:"" help:"The file to write, such as spans.parquet or scores.csv. - is standard output."`
	Of        string   `env:"-" default:"spans" enum:"spans,traces,scores" help:"spans, traces or scores."`
	Format    string   `env:"-" placeholder:"csv|parquet" help:"Default: parquet for a file that ends so, else csv."`
	Space     string   `placeholder:"ID" help:"Default: the token's only space, else \"default\"."`
	From      string   `env:"-" placeholder:"TIME" help:"Such as now-7d or 2026-12-01. Default: 24 hours before the end."`
	To        string   `env:"-" placeholder:"TIME" help:"Default: now."`
	TimeZone  string   `env:"-" placeholder:"ZONE" help:"The zone of dates, such as Europe/Berlin. Default: UTC."`
	Filter    string   `env:"-" placeholder:"JSON" help:"A SpanFilter for spans, else a TraceFilter."`
	Attribute []string `env:"-" sep:"none" placeholder:"KEY" help:"One more column, such as app.team or inherited:app.team. Repeats."`
	remoteFlags
}

func (*exportCommand) Help() string {
	return `The file appears only once it is whole.

    spangraph export --from now-7d --filter '{"kind": ["MODEL"]}' calls.parquet`
}

func (c *exportCommand) Run(ctx context.Context) error {
	if filepath.Ext(c.File) == "."+export.Parquet {
		c.Format = cmp.Or(c.Format, export.Parquet)
	}
	c.Format = cmp.Or(c.Format, export.CSV)
	response, err := c.call(ctx, "/export", url.Values{
		"space": {c.Space}, "of": {c.Of}, "format": {c.Format}, "from": {c.From}, "to": {c.To}, "timeZone": {c.TimeZone}, "filter": {c.Filter}, "attribute": c.Attribute,
	}, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if got := response.Header.Get("Content-Type"); got != export.MediaTypes[c.Format] {
		return fmt.Errorf("%s answered with %q and not with a table; is this spangraph's API?", c.URL, got)
	}
	for _, code := range response.Header.Values("Spangraph-Warning") {
		fmt.Fprintln(os.Stderr, "warning:", code)
	}
	body, done := withProgress(response.Body, c.File, -1)
	size, err := c.save(body)
	if done(); errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the export broke off; the server's log has the cause")
	} else if err == nil && c.File != "-" {
		fmt.Printf("%s: %s\n", c.File, humanize.Bytes(uint64(size)))
	}
	return err
}

func (c *exportCommand) save(body io.Reader) (int64, error) {
	if c.File == "-" {
		return io.Copy(os.Stdout, body)
	}
	part, err := os.CreateTemp(filepath.Dir(c.File), filepath.Base(c.File)+".*.part")
	if err != nil {
		return 0, err
	}
	defer os.Remove(part.Name())
	size, err := io.Copy(part, body)
	if err := errors.Join(err, part.Close()); err != nil {
		return 0, err
	}
	return size, os.Rename(part.Name(), c.File)
}
