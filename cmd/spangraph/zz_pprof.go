//go:build pprof

package main

import (
	"net/http"
	_ "net/http/pprof"
	"time"
)

func init() {
	go func() {
		for {
			_ = http.ListenAndServe("127.0.0.1:24998", nil)
			time.Sleep(20 * time.Millisecond)
		}
	}()
}
