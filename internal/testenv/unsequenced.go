package testenv

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
)

// RefuseSequenceNumbers lets a proxy refuse a multi-search that uses _seq_no, as an index without them does. It reports whether it has answered.
func RefuseSequenceNumbers(w http.ResponseWriter, r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if !bytes.Contains(body, []byte("_seq_no")) {
		return false
	}
	refusals := slices.Repeat([]string{`{"status":400,"error":{"type":"search_phase_execution_exception"}}`}, bytes.Count(body, []byte("\n"))/2)
	w.Header().Set("X-Elastic-Product", "Elasticsearch")
	_, _ = io.WriteString(w, `{"responses":[`+strings.Join(refusals, ",")+`]}`)
	return true
}
