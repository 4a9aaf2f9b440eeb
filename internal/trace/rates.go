package trace

import (
	"math"
	"time"
)

// Rates are US dollars per million tokens, and per thousand web searches.
type Rates struct {
	// These four are filled in, even where a provider has no cache rates.
	Input, Output, CacheRead, CacheWrite float64

	// These are nil where the price list has none.
	HourCacheWrite, AudioInput, AudioCacheRead, AudioOutput, WebSearch *float64
}

// Price charges each token once, at the most particular rate. It fails if that is not known.
func (r *Rates) Price(u Usage, e Extras) (float64, bool) {
	if e.Surcharged || r.AudioOutput != nil && !e.AudioKnown { // a speaking model's tokens may be text or audio
		return 0, false
	}
	at := func(count int64, rate *float64) float64 {
		switch {
		case count <= 0:
			return 0
		case rate == nil:
			return math.NaN()
		}
		return float64(count) * *rate
	}
	cachedAudio, hour := min(e.AudioCacheRead, u.CacheRead), min(e.HourCacheWrite, u.CacheWrite)
	uncached := max(u.Input-u.CacheRead-u.CacheWrite, 0)
	audioIn, audioOut := min(max(e.AudioInput-cachedAudio, 0), uncached), min(e.AudioOutput, u.Output)
	usd := (at(uncached-audioIn, &r.Input) + at(u.CacheRead-cachedAudio, &r.CacheRead) + at(u.CacheWrite-hour, &r.CacheWrite) +
		at(u.Output-audioOut, &r.Output) + at(hour, r.HourCacheWrite) +
		at(audioIn, r.AudioInput) + at(cachedAudio, r.AudioCacheRead) + at(audioOut, r.AudioOutput) + 1000*at(e.WebSearches, r.WebSearch)) / 1e6
	return usd, !math.IsNaN(usd)
}

// UsualRates are in the proportions of most price lists, for a model whose own are not known.
var UsualRates = Rates{Input: 1, Output: 4, CacheRead: 0.1, CacheWrite: 1.25}

// RatesOrUsual gives a model's rates, or UsualRates unless all four plain ones are known to be above 0. The pricer may be nil.
func RatesOrUsual(pricer Pricer, model string, at time.Time) Rates {
	if pricer != nil {
		if rates, known := pricer.Rates(Offer{Model: model}, at, 0); known && min(rates.Input, rates.Output, rates.CacheRead, rates.CacheWrite) > 0 {
			return rates
		}
	}
	return UsualRates
}

// Plain is the price of usage at the four plain rates.
func (r Rates) Plain(u Usage) float64 {
	usd, _ := (&Rates{Input: r.Input, Output: r.Output, CacheRead: r.CacheRead, CacheWrite: r.CacheWrite}).Price(u, Extras{})
	return usd
}

// InputShare is the part of the price of some tokens that is the input's.
func (r Rates) InputShare(u Usage) float64 { return 1 - r.Plain(Usage{Output: u.Output})/r.Plain(u) }

// Offer is what a price is for. The provider is an OpenTelemetry provider name, and both it and the tier may be empty.
type Offer struct{ Provider, Model, ServiceTier string }

// Pricer looks up list prices. It is safe for concurrent use.
type Pricer interface {
	// Rates gives the rates for a call that starts at this time with this many input tokens. They
	// change only at midnight UTC.
	Rates(offer Offer, at time.Time, inputTokens int64) (Rates, bool)
	// FlatUpTo is the input size up to which no model's rates depend on the size.
	FlatUpTo() int64
	// Version changes whenever a price does.
	Version() string
}

// Estimate prices usage at the rates for a call of this input size: its response model's, else its request model's.
func (r Rules) Estimate(call ModelCall, at time.Time, inputTokens int64, usage Usage, extras Extras) (float64, bool) {
	for _, model := range []string{call.ResponseModel, call.RequestModel} {
		if model == "" || r.Pricer == nil {
			continue
		}
		if rates, ok := r.Pricer.Rates(Offer{call.Provider, model, call.ServiceTier}, at, inputTokens); ok {
			return rates.Price(usage, extras)
		}
	}
	return 0, false
}
