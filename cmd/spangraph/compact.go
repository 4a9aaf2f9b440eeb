package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"

	"spangraph/internal/store/embedded"
)

type compactCommand struct {
	folderFlag
	countingFlags `group:"Counting"`
}

func (*compactCommand) Help() string {
	return `Stop the server first. This needs free room for a copy of the folder. Give it the server's counting flags,
so that the next start has nothing to work out anew.

    spangraph compact --data-dir /var/lib/spangraph`
}

func (c *compactCommand) Run(ctx context.Context, command *kong.Context) error {
	dir, dirErr := c.orDefault()
	rules, rulesErr := c.rules()
	if err := errors.Join(dirErr, rulesErr, checkLimits(command)); err != nil {
		return err
	}
	// Opening any other folder would make it an empty store, and report that as cleared.
	if _, err := os.Stat(filepath.Join(dir, "format")); err != nil {
		return fmt.Errorf("%s is no data folder: %w", dir, err)
	}
	if err := embedded.Compact(ctx, c.folderConfig(dir, rules)); err != nil {
		return err
	}
	fmt.Printf("%s holds nothing more of what was deleted.\n", dir)
	return nil
}
