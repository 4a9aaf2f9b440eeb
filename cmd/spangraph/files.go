package main

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// openInput takes - for standard input.
func openInput(name string) (*os.File, error) {
	if name == "-" {
		return os.Stdin, nil
	}
	return os.Open(name)
}

// withProgress shows a terminal how much was read. Without a size, that is a spinner.
func withProgress(source io.Reader, name string, size int64) (_ io.Reader, done func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return source, func() {}
	} else if size <= 0 {
		size = -1
	}
	bar := progressbar.NewOptions64(size, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(name),
		progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	return io.TeeReader(source, bar), func() { _ = bar.Finish() } // the terminal's trouble is not the work's
}
