package embedded

import (
	"fmt"
	"slices"
	"strconv"
)

// Our own numbers go into statements as literals, which DuckDB can weigh against each row group's bounds.

func joined(numbers []int64) string {
	list := make([]byte, 0, 8*len(numbers))
	for i, number := range numbers {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendInt(list, number, 10)
	}
	return string(list)
}

// listLiteral is parsed much faster than as many literals.
func listLiteral(numbers []int64) string { return "'[" + joined(numbers) + "]'::BIGINT[]" }

// among is the condition that a column holds one of at least one number. The bounds let DuckDB skip the
// row groups around them.
func among(column string, numbers []int64) string {
	set := joined(numbers)
	if len(numbers) > 16 {
		set = "SELECT unnest(" + listLiteral(numbers) + ")"
	}
	return fmt.Sprintf("%s BETWEEN %d AND %d AND %[1]s IN (%[4]s)", column, slices.Min(numbers), slices.Max(numbers), set)
}

// exactly is among for scattered rows with wide columns. IN only skips row groups, while a function is tried
// before the other columns are read. Its time grows with the numbers, so many are left to among.
func exactly(column string, numbers []int64) string {
	if len(numbers) == 1 || len(numbers) > 128 {
		return among(column, numbers)
	}
	return fmt.Sprintf("%s IN (%s) AND list_contains(%s, %[1]s)", column, joined(numbers), listLiteral(numbers))
}
