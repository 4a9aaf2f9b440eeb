// Package testenv hands tests the real servers that `make test` starts.
package testenv

import (
	"cmp"
	"crypto/rand"
	"os"
	"strconv"
	"strings"
	"testing"
)

// Elasticsearch gives the URL of a node without security that has the OpenTelemetry index templates.
func Elasticsearch(t testing.TB) string {
	t.Helper()
	return required(t, "SPANGRAPH_TEST_ELASTICSEARCH")
}

// SecureElasticsearch gives the URL of a node with security on, and the password of its user "elastic".
func SecureElasticsearch(t testing.TB) (url, password string) {
	t.Helper()
	return required(t, "SPANGRAPH_TEST_SECURE_ELASTICSEARCH"), required(t, "SPANGRAPH_TEST_SECURE_ELASTICSEARCH_PASSWORD")
}

// Redis gives the URL of a server that all tests share. To stop or pause one, use StartRedis.
func Redis(t testing.TB) string {
	t.Helper()
	return required(t, "SPANGRAPH_TEST_REDIS") + patiently
}

// patiently keeps a busy machine from passing for a Redis that is down, in tests that count cache hits.
const patiently = "?read_timeout=1m"

// Space gives a space id that no test has used. In Elasticsearch each space costs a shard or two for
// as long as the node lives.
func Space(t testing.TB) string {
	t.Helper()
	return "test_" + strings.ToLower(rand.Text()[:12])
}

// Seed is that of the property tests: $SPANGRAPH_TEST_SEED, or 1.
func Seed(t testing.TB) uint64 {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SPANGRAPH_TEST_SEED"), "1"), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return seed
}

func required(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Fatalf("%s is not set: run `make test`, which starts the servers (see docs/development.md)", variable)
	}
	return value
}
