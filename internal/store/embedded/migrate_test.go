//go:build unix

package embedded

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"spangraph/internal/store"
	"spangraph/internal/store/embedded/format2"
	"spangraph/internal/trace"
	"spangraph/internal/tracefile"
)

func folderOfFormat2(t *testing.T) string {
	t.Helper()
	archive, err := zip.OpenReader("testdata/format2.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	dir := t.TempDir()
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	return dir
}

// expectMigrated compares every span, with its events and log records, with the files that the folder was made from.
func expectMigrated(t *testing.T, s *Store) {
	t.Helper()
	sent := &collector{records: map[trace.Ref][]trace.Record{}, logs: map[trace.Ref][]trace.Log{}}
	for _, name := range []string{
		"shop.traces", "recorded/claude-agent-sdk.traces", "recorded/claude-agent-sdk.logs", "recorded/mastra.traces", "recorded/mastra.logs", "recorded/langfuse.traces",
	} {
		text, err := os.ReadFile("../../../testdata/" + name + ".jsonl")
		file := tracefile.File{Name: name, Content: strings.NewReader(string(text)), Space: map[bool]string{true: "shop"}[name == "shop.traces"]}
		if _, importErr := file.Import(t.Context(), sent); err != nil || importErr != nil {
			t.Fatal(err, importErr)
		}
	}
	spans := map[string]int64{}
	for ref, records := range sent.records {
		loaded, err := s.Traces(t.Context(), []trace.Ref{ref}, store.Events)
		if err != nil || loaded[ref] == nil {
			t.Fatalf("%v: %v", ref, err)
		}
		for _, want := range s.config.Rules.Resolve(ref.Space, records, sent.logs[ref]).Spans {
			spans[ref.Space]++
			if got := loaded[ref].Span(want.Record.SpanID); !reflect.DeepEqual(got.Record, want.Record) || !reflect.DeepEqual(got.Events, want.Events) {
				t.Fatalf("got  %+v\nwant %+v", got.Record, want.Record)
			}
		}
	}
	for space, want := range spans {
		if got := totals(t, s, space).Count; got != want || len(spans) != 2 {
			t.Errorf("%s has %d spans, want %d", space, got, want)
		}
	}
	if format, _ := os.ReadFile(s.folder.path(formatFile)); string(format) != "3\n" {
		t.Errorf("the format is %q", format)
	}
	if size, _ := format2.Describe(s.folder.format2Path()); size != 0 {
		t.Error("the old files are still there")
	}
}

type collector struct {
	records map[trace.Ref][]trace.Record
	logs    map[trace.Ref][]trace.Log
}

func (c *collector) Write(_ context.Context, batches []store.Batch) (store.Receipt, error) {
	for _, batch := range batches {
		for _, record := range batch.Records {
			ref := trace.Ref{Space: batch.Space, TraceID: record.TraceID}
			c.records[ref] = append(c.records[ref], record)
		}
		for _, log := range batch.Logs {
			ref := trace.Ref{Space: batch.Space, TraceID: log.TraceID}
			c.logs[ref] = append(c.logs[ref], log)
		}
	}
	return store.Receipt{}, nil
}

func TestAFolderOfFormat2OpensWhole(t *testing.T) {
	s := open(t, Config{Dir: folderOfFormat2(t)})
	expectMigrated(t, s)
	expectMigrated(t, reopen(t, s, Config{}))
}

func TestAMigrationSurvivesBeingKilledAtAnyMoment(t *testing.T) {
	if dir := os.Getenv(childFolder); dir != "" {
		fmt.Println("opening")
		totals(t, open(t, Config{Dir: dir}), "shop")
		time.Sleep(time.Hour)
	}
	dir := folderOfFormat2(t)
	for wait := time.Duration(0); ; wait += 15 * time.Millisecond {
		migrating := child(t, dir)
		out, err := migrating.StdoutPipe()
		if err = errors.Join(err, migrating.Start()); err != nil {
			t.Fatal(err)
		}
		bufio.NewScanner(out).Scan()
		time.Sleep(wait)
		_, _ = migrating.Process.Kill(), migrating.Wait()
		if format, _ := os.ReadFile(filepath.Join(dir, formatFile)); string(format) != "2\n" {
			break
		}
	}
	expectMigrated(t, open(t, Config{Dir: dir}))
}

func TestAMigrationThatWasCopiedAndNotFinishedStartsOverIfTheOldFileHasChanged(t *testing.T) {
	s := open(t, Config{Dir: folderOfFormat2(t)})
	put(t, s, calls("shop", 1, 1, 2)) // as if the older program had since deleted it
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	again := folderOfFormat2(t)
	if err := os.Rename(s.folder.databasePath(), filepath.Join(again, storeFolder, filepath.Base(s.folder.databasePath()))); err != nil {
		t.Fatal(err)
	}
	expectMigrated(t, open(t, Config{Dir: again}))
}

func TestAMigrationIsRefusedWithoutRoom(t *testing.T) {
	dir := folderOfFormat2(t)
	if _, err := Open(Config{Dir: dir, MinFreeBytes: math.MaxInt64 / 2}); err == nil || !strings.Contains(err.Error(), "of free disk") {
		t.Errorf("Open: %v", err)
	}
	if entries, _ := os.ReadDir(filepath.Join(dir, storeFolder)); len(entries) != 2 {
		t.Errorf("the folder now holds %v", entries)
	}
	expectMigrated(t, open(t, Config{Dir: dir}))
}
