// Command spangraph serves a GraphQL API over the OpenTelemetry traces of AI agents.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"spangraph/internal/pressure"

	"github.com/alecthomas/kong"
)

// version is set for releases with -ldflags "-X main.version=…".
var version string

type commands struct {
	Dev     devCommand     `cmd:"" help:"Run on this machine only, take OTLP without a token, and print a link that is signed in."`
	Serve   serveCommand   `cmd:"" help:"Run for others, on Elasticsearch or on a data folder."`
	Import  importCommand  `cmd:"" help:"Read files of traces into a data folder or a running server."`
	Export  exportCommand  `cmd:"" help:"Save a running server's spans, traces or scores as a CSV or Parquet file."`
	Query   queryCommand   `cmd:"" help:"Run a GraphQL document on a running server."`
	Compact compactCommand `cmd:"" help:"Clear what was deleted out of a data folder's files."`
	Token   tokenCommand   `cmd:"" help:"Print a token signed with the JWT secret."`

	Version kong.VersionFlag `env:"-" help:"Print the version."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	pressure.PaceCollector()
	parser, arguments := newParser(), os.Args[1:]
	if len(arguments) == 0 {
		arguments = []string{"--help"}
	}
	command, err := parser.Parse(arguments)
	if err != nil {
		parser.Errorf("%v\nSee spangraph --help, or spangraph COMMAND --help.", err)
		os.Exit(2)
	}
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(); err != nil {
		parser.Errorf("%v", err)
		os.Exit(1)
	}
}

func newParser() *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("spangraph"),
		kong.Description("A GraphQL API over the OpenTelemetry traces of AI agents.\n\nTo try it: spangraph dev --demo"),
		kong.DefaultEnvars("SPANGRAPH"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
		kong.Vars{"version": "spangraph " + versionText()},
		defaults(),
	)
}

func versionText() string {
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		return build.Main.Version
	}
	return version
}
