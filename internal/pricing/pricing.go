// Package pricing knows what models cost: built-in list prices, with a user's own file on top.
package pricing

import (
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"spangraph/internal/trace"
)

//go:embed builtin.yaml
var builtinFile []byte

var builtinPrices = sync.OnceValues(func() (priceList, error) { return parse("builtin.yaml", builtinFile) })

// Senders choose the names, so these bound the memory and the time that matching them takes.
const (
	maxRemembered = 4096
	maxNameBytes  = 512
	maxSlashes    = 10
)

// key names a model at a provider. In a priceList, an empty provider stands for any.
type key struct{ provider, model string }

// priceList holds each model's prices, latest first.
type priceList map[key][]price

// price holds from a midnight UTC on, or always when from is zero.
type price struct {
	from  time.Time
	rates trace.Rates
	tiers []tier // ascending
}

// tier replaces the rates of all of a call's tokens when its input is longer than above.
type tier struct {
	above int64
	rates trace.Rates
}

// Table is a trace.Pricer.
type Table struct {
	own, builtin priceList
	flatUpTo     int64
	version      string

	mu         sync.RWMutex
	remembered map[key][]price
}

var _ trace.Pricer = (*Table)(nil)

// Load gives the built-in prices, overridden and extended by the file at this path unless it is empty.
func Load(overrideFile string) (*Table, error) {
	builtin, err := builtinPrices()
	if err != nil {
		return nil, err
	}
	t := &Table{builtin: builtin, remembered: map[key][]price{}}
	if overrideFile != "" {
		data, err := os.ReadFile(overrideFile)
		if err != nil {
			return nil, fmt.Errorf("read prices: %w", err)
		}
		if t.own, err = parse(overrideFile, data); err != nil {
			return nil, err
		}
	}
	t.flatUpTo = min(t.own.flatUpTo(), t.builtin.flatUpTo())

	// The rules for names decide prices as much as the lists do. Maps print in key order.
	digest := sha256.Sum256(fmt.Append(nil, t.own, t.builtin, providerAliases, makers, regionPrefix, releaseSuffixes))
	t.version = hex.EncodeToString(digest[:8])
	return t, nil
}

// Rates implements trace.Pricer.
func (t *Table) Rates(provider, model string, at time.Time, inputTokens int64) (trace.Rates, bool) {
	for _, p := range t.prices(provider, model) {
		if at.Before(p.from) {
			continue
		}
		rates := p.rates
		for _, tier := range p.tiers {
			if inputTokens > tier.above {
				rates = tier.rates
			}
		}
		return rates, true
	}
	return trace.Rates{}, false
}

// FlatUpTo implements trace.Pricer.
func (t *Table) FlatUpTo() int64 { return t.flatUpTo }

// Version implements trace.Pricer.
func (t *Table) Version() string { return t.version }

// prices is match, remembered.
func (t *Table) prices(provider, model string) []price {
	if len(model) > maxNameBytes {
		return nil
	}
	if len(provider) > maxNameBytes {
		provider = ""
	}
	t.mu.RLock()
	prices, ok := t.remembered[key{provider, model}]
	t.mu.RUnlock()
	if ok {
		return prices
	}

	prices = t.match(provider, model)
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.remembered) == maxRemembered {
		clear(t.remembered)
	}
	// A name may be a slice of a whole request, which the copies let go.
	t.remembered[key{strings.Clone(provider), strings.Clone(model)}] = prices
	return prices
}

// match lists the prices that could apply to a call, best first. The later ones serve the days
// before a user's own price begins.
func (t *Table) match(provider, model string) []price {
	if strings.Count(model, "/") > maxSlashes {
		return nil
	}
	model = fold(model)
	names := spellings(model)
	var own, listed []price
	for _, seller := range sellers(provider, model) {
		own, listed = append(own, t.own.find(seller, names)...), t.builtin.find(seller, names)
		if listed != nil {
			break
		}
	}
	return slices.Concat(own, t.own.find("", names), listed)
}

func (l priceList) find(provider string, names []string) []price {
	var prices []price
	for _, name := range names {
		prices = append(prices, l[key{provider, name}]...)
	}
	return prices
}

func (l priceList) flatUpTo() int64 {
	limit := int64(math.MaxInt64)
	for _, prices := range l {
		for _, p := range prices {
			if len(p.tiers) > 0 {
				limit = min(limit, p.tiers[0].above)
			}
		}
	}
	return limit
}
