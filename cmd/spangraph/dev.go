package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"spangraph/auth"
	"spangraph/internal/demo"
	"spangraph/internal/server"
	"spangraph/internal/store"
)

const devTokenDays = 30

type devCommand struct {
	Files    []string `arg:"" name:"file" optional:"" help:"Files of traces to import first, in any form that import reads."`
	Demo     bool     `help:"Use a temporary store, filled with a made-up week of traces."`
	OTLPHTTP string   `name:"otlp-http" default:"127.0.0.1:4318" help:"The address for OTLP over HTTP, or off."`
	OTLPGRPC string   `name:"otlp-grpc" default:"127.0.0.1:4317" help:"The address for OTLP over gRPC, or off."`

	serverFlags
}

func (*devCommand) Help() string {
	return `Queries need a token here too. The one that is printed can do all that the store can, in every space.

    spangraph dev --demo
    spangraph dev traces.jsonl
    spangraph dev --elasticsearch http://localhost:9200`
}

func (c *devCommand) Run(ctx context.Context, command *kong.Context) (err error) {
	if err := errors.Join(c.checkOwn(command), c.check(), checkLimits(command)); err != nil {
		return err
	}
	secret, err := localSecret(c.folderFlag)
	if err != nil {
		return err
	}
	token, err := auth.Mint(c.config(secret), auth.Grant{
		Subject: "dev", Spaces: []string{auth.AllSpaces}, Scopes: c.scopes(), ExpiresAt: time.Now().AddDate(0, 0, devTokenDays),
	})
	if err != nil {
		return err
	}

	var dir string
	switch {
	case c.Demo:
		c.OpenAttribute = append(c.OpenAttribute, "app.*")
		if dir, err = os.MkdirTemp("", "spangraph-demo-"); err == nil {
			defer os.RemoveAll(dir)
		}
	case !c.onElasticsearch():
		dir, err = c.orDefault()
	}
	if err != nil {
		return err
	}
	config, release, err := c.assemble(ctx, c.config(secret), dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	config.Dev = true
	if writer, ok := config.Store.(store.Writer); ok {
		config.Listen.OTLPHTTP, config.Listen.OTLPGRPC = unlessOff(c.OTLPHTTP), unlessOff(c.OTLPGRPC)
		if err := c.fill(ctx, writer); err != nil {
			return err
		}
	}

	listening, err := server.Listen(config)
	if err != nil {
		return err
	}
	c.welcome(listening.Addresses(), dir, token)
	go func() { // a cluster can be slow to answer
		lines, err := describeStreams(ctx, config.Store)
		if err != nil && ctx.Err() == nil {
			lines = []string{"Elasticsearch does not answer, and queries fail until it does: " + err.Error()}
		}
		for _, line := range lines {
			fmt.Println(line)
		}
	}()
	return listening.Run(ctx)
}

// scopes leaves out what a store that is only read cannot do, so that clients do not offer it.
func (c *devCommand) scopes() []auth.Scope {
	if c.onElasticsearch() {
		return []auth.Scope{auth.TracesRead, auth.ContentRead, auth.IdentityRead}
	}
	return auth.Scopes
}

func (c *devCommand) checkOwn(command *kong.Context) error {
	if c.onElasticsearch() && (c.Demo || len(c.Files) > 0 || typed(command, "otlp-http") || typed(command, "otlp-grpc")) {
		return errors.New("spangraph only reads from Elasticsearch, so --demo, files and OTLP do not go with --elasticsearch")
	}
	return nil
}

func (c *devCommand) fill(ctx context.Context, writer store.Writer) error {
	if c.Demo {
		fmt.Println("Making up a week of traces...")
		if _, err := writer.Write(ctx, demo.Week(time.Now())); err != nil {
			return err
		}
	}
	return importFiles(ctx, writer, c.Files, "", c.otlpLimits())
}

func (c *devCommand) welcome(addresses server.Addresses, dir, token string) {
	traces := dir
	switch {
	case c.Demo:
		traces = "a made-up week, gone when this stops"
	case c.onElasticsearch():
		traces = "Elasticsearch, read only"
	}
	from := "now-7d"
	if len(c.Files) > 0 {
		from = "2000-01-01" // files are of any age
	}
	request, _ := json.Marshal(map[string]string{ // a map of strings always encodes
		"query": fmt.Sprintf(`{ spaces { id traces(first: 3, range: {from: %q}) { totalCount nodes { name durationMs usage { totalTokens } cost { usd } } } } }`, from),
	})

	line := func(label, text string) { fmt.Printf("  %-10s %s\n", label, text) }
	fmt.Print("\nspangraph is ready. Ctrl-C stops it.\n\n")
	line("Open", "http://"+addresses.API+"/#token="+token)
	line("GraphQL", "http://"+addresses.API+"/graphql")
	line("MCP", "http://"+addresses.API+"/mcp")
	if addresses.OTLPHTTP != "" {
		line("OTLP/HTTP", "http://"+addresses.OTLPHTTP)
	}
	if addresses.OTLPGRPC != "" {
		line("OTLP/gRPC", addresses.OTLPGRPC)
	}
	line("Traces", traces)
	fmt.Printf("\nA token for everything, good for %d days:\n\n%s\n", devTokenDays, token)
	fmt.Printf("\nA first query:\n\ncurl -s 'http://%s/graphql' -H 'Authorization: Bearer %s' -H 'Content-Type: application/json' -d '%s'\n\n",
		addresses.API, token, request)
}
