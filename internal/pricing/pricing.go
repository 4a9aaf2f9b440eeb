// Package pricing knows what models cost: built-in list prices, with a user's own file on top.
package pricing

import (
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"spangraph/internal/models"
	"spangraph/internal/trace"
)

//go:embed builtin.yaml
var builtinFile []byte

var builtinPrices = sync.OnceValues(func() (priceList, error) { return parse("builtin.yaml", builtinFile) })

// Senders choose the names, so these bound the memory and the time that matching them takes.
const (
	maxRemembered = 4096
	maxSlashes    = 10
)

// key names a model at a provider. In a priceList, an empty provider stands for any, and an empty tier for the standard one.
type key = trace.Offer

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

	digest := sha256.Sum256(fmt.Append(slices.Clip(builtinFile), t.own.String(), providerAliases, makers))
	t.version = hex.EncodeToString(digest[:8])
	return t, nil
}

// Rates implements trace.Pricer.
func (t *Table) Rates(offer trace.Offer, at time.Time, inputTokens int64) (trace.Rates, bool) {
	for _, p := range t.prices(offer) {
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
func (t *Table) prices(offer key) []price {
	if len(offer.Model) > models.MaxNameBytes || len(offer.ServiceTier) > models.MaxNameBytes {
		return nil
	}
	if len(offer.Provider) > models.MaxNameBytes {
		offer.Provider = ""
	}
	t.mu.RLock()
	prices, ok := t.remembered[offer]
	t.mu.RUnlock()
	if ok {
		return prices
	}

	prices = t.match(offer.Provider, offer.Model, tierName(offer.ServiceTier))
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.remembered) == maxRemembered {
		clear(t.remembered)
	}
	// A name may be a slice of a whole request, which the copies let go.
	t.remembered[key{Provider: strings.Clone(offer.Provider), Model: strings.Clone(offer.Model), ServiceTier: strings.Clone(offer.ServiceTier)}] = prices
	return prices
}

// match lists the prices that could apply to a call, best first. The later ones serve the days
// before a user's own price begins.
func (t *Table) match(provider, model, tier string) []price {
	if strings.Count(model, "/") > maxSlashes {
		return nil
	}
	model = models.Fold(model)
	prices := t.matchNames(provider, model, tier, spellings(model))
	// Claude's names have their number before or after the size, with a dot or a hyphen.
	if family := models.Family(model); prices == nil && strings.HasPrefix(family, "claude-") {
		return t.matchNames(provider, model, tier, []string{family})
	}
	return prices
}

func (t *Table) matchNames(provider, model, tier string, names []string) []price {
	var own, listed []price
	for _, seller := range sellers(provider, model) {
		own = append(own, t.own.find(seller, tier, names)...)
		// The seller that lists the model decides. Another's rate for the tier would be a guess.
		if at := slices.IndexFunc(names, func(name string) bool { return t.builtin[key{Provider: seller, Model: name}] != nil }); at >= 0 {
			listed = t.builtin.find(seller, tier, names[at:at+1])
			break
		}
	}
	return slices.Concat(own, t.own.find("", tier, names), listed)
}

func (l priceList) find(provider, tier string, names []string) []price {
	var prices []price
	for _, name := range names {
		prices = append(prices, l[key{Provider: provider, Model: name, ServiceTier: tier}]...)
	}
	return prices
}

// String is equal for lists with equal prices, however their files are laid out.
func (l priceList) String() string {
	var lines []string
	for offer, prices := range l {
		for _, p := range prices {
			for _, t := range append([]tier{{rates: p.rates}}, p.tiers...) {
				rates, _ := json.Marshal(t.rates) // they are finite
				lines = append(lines, fmt.Sprintf("%q %d %d %s", offer, p.from.Unix(), t.above, rates))
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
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
