package manual

import (
	"debug/buildinfo"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spangraph/test/harness"
)

func run(t *testing.T, folder, program string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = folder, &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, args, err, &complaints)
	}
	return strings.TrimSpace(string(output))
}

// expectDemo runs a binary far from the checkout, so that it has only what is inside it.
func expectDemo(t *testing.T, binary string) {
	t.Helper()
	server := harness.Program{Path: binary, Folder: t.TempDir()}.Start(t, "dev", "--demo", "--otlp-http", "off", "--otlp-grpc", "off")
	if server.Reader(t, "default").Query(t, `{ space { traces { totalCount } } }`).Get("space.traces.totalCount").Int() == 0 {
		t.Error("the demo has no traces")
	}
	for _, path := range []string{"/", "/graphiql"} {
		response := must(http.Get(server.URL + path)) //nolint:bodyclose // below
		if page := string(must(io.ReadAll(response.Body))); !strings.Contains(page, "<script") {
			t.Errorf("%s gives %s: %.200s", path, response.Status, page)
		}
		_ = response.Body.Close()
	}
}

// It builds without -trimpath, which would compile every dependency a second time.
func TestTheArchiveRunsAndHasEveryLicence(t *testing.T) {
	t.Setenv("VERSION", "v9.9.9")
	unpacked := t.TempDir()
	run(t, unpacked, "tar", "-xzf", run(t, root, "scripts/dist", t.TempDir()), "--strip-components=1")
	binary := filepath.Join(unpacked, "spangraph")
	if got := run(t, unpacked, binary, "--version"); got != "spangraph v9.9.9" {
		t.Errorf("the version is %q", got)
	}
	expectDemo(t, binary)
	expectLinks(t, unpacked)

	wanted := []string{"go/LICENSE", "explorer/uplot.LICENSE.txt", "graphiql.txt", "genai-prices.txt"}
	for _, module := range must(buildinfo.ReadFile(binary)).Deps {
		wanted = append(wanted, module.Path+"@"+module.Version)
		if module.Path == "github.com/duckdb/duckdb-go/v2" {
			expectLicencesOfDuckDB(t, filepath.Join(unpacked, "licenses", "duckdb.txt"), module.Version)
		}
	}
	for _, name := range wanted {
		if info, err := os.Stat(filepath.Join(unpacked, "licenses", name)); err != nil || info.Size() == 0 {
			t.Errorf("no licence for %s: %v", name, err)
		}
	}
}

// The module's version v2.10506.0 stands for DuckDB 1.5.6.
func expectLicencesOfDuckDB(t *testing.T, file, moduleVersion string) {
	t.Helper()
	var major, minor, patch int
	must(fmt.Sscanf(moduleVersion, "v2.%1d%2d%2d", &major, &minor, &patch))
	if want := fmt.Sprintf("DuckDB %d.%d.%d ", major, minor, patch); !strings.HasPrefix(string(must(os.ReadFile(file))), want) {
		t.Errorf("the licences are not those of %s: run scripts/duckdb-licences", want)
	}
}

func TestGoInstallFromAClone(t *testing.T) {
	clone, installed := t.TempDir(), t.TempDir()
	run(t, clone, "git", "clone", "--quiet", "--depth=1", "file://"+must(filepath.Abs(root)), ".")
	t.Setenv("GOBIN", installed)
	run(t, clone, "go", "install", "./cmd/spangraph")
	expectDemo(t, filepath.Join(installed, "spangraph"))
}
