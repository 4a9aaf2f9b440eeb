package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
)

// These write figures and names for sentences.

// Number has three significant digits, or all that are before the point.
func Number(value float64) string {
	switch {
	case math.IsNaN(value):
		return "none"
	case value >= 100:
		return humanize.Commaf(math.Round(value))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64) // it was a number
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func withUnit(value float64, format string) string {
	if math.IsNaN(value) {
		return Number(value)
	}
	return fmt.Sprintf(format, Number(value))
}

// Percent takes a share from 0 to 1.
func Percent(share float64) string { return withUnit(100*share, "%s%%") }

// Dollars keeps the digits of amounts below a cent.
func Dollars(usd float64) string {
	if usd >= 0.1 && usd < 100 {
		return fmt.Sprintf("$%.2f", usd)
	}
	return withUnit(usd, "$%s")
}

// Time takes milliseconds.
func Time(millis float64) string {
	switch {
	case millis >= 2*3_600_000:
		return withUnit(millis/3_600_000, "%s h")
	case millis >= 2*60_000:
		return withUnit(millis/60_000, "%s min")
	case millis >= 1000:
		return withUnit(millis/1000, "%s s")
	}
	return withUnit(millis, "%s ms")
}

// AgentName takes an agent's key, which may be empty.
func AgentName(key string) string {
	if key == "" {
		return "work outside any agent"
	}
	return fmt.Sprintf("agent %q", key)
}

// ModelName takes a model's family, which may be empty.
func ModelName(family string) string { return cmp.Or(family, "an unnamed model") }
