package tracefile

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"spangraph/internal/otlp"
	"spangraph/internal/trace"
)

func TestSavedFilesGiveTheSameTrace(t *testing.T) {
	const folder = "../../testdata/files/"
	spansOf := func(path string) []trace.Record {
		got, _, err := read(t, string(check(os.ReadFile(path))), otlp.Limits{})
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		slices.SortFunc(got.Records, func(a, b trace.Record) int { return strings.Compare(a.Name, b.Name) })
		return got.Records
	}
	want, paths := spansOf(folder+"otlp.json"), check(filepath.Glob(folder+"*"))
	if len(paths) != 15 || len(want) != 2 || want[0].ParentID != want[1].SpanID || want[0].Attributes["gen_ai.usage.input_tokens"] != int64(100) {
		t.Fatalf("%d files, and in OTLP %+v", len(paths), want)
	}
	for _, path := range paths {
		got := spansOf(path)
		for i := range min(len(got), len(want)) {
			if max(got[i].Start.Sub(want[i].Start).Abs(), got[i].End.Sub(want[i].End).Abs()) < 2*time.Microsecond {
				got[i].Start, got[i].End = want[i].Start, want[i].End // some forms hold nothing finer
			}
			switch filepath.Base(path) {
			case "console.json": // which prints no scope
				got[i].Scope = want[i].Scope
			case "jaeger-ui.json": // whose process has only a name
				if got[i].Resource["service.name"] == want[i].Resource["service.name"] {
					got[i].Resource = want[i].Resource
				}
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", path, got, want)
		}
	}
}
