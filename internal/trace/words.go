package trace

import (
	"fmt"
	"strconv"
)

// Dollars writes an amount with the digits that the explorer shows, since messages stand beside its figures.
func Dollars(usd float64) string {
	switch {
	case usd == 0 || usd >= 0.1:
		return fmt.Sprintf("$%.2f", usd)
	case usd >= 0.0001:
		return fmt.Sprintf("$%.4f", usd)
	}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2g", usd), 64)
	return "$" + strconv.FormatFloat(rounded, 'f', -1, 64)
}
