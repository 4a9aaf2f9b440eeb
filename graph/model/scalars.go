// Package model holds the Go form of the schema's types. A field that needs no I/O is a struct field
// or a method here; package resolvers has the others.
package model

import (
	"encoding/json"
	"io"
	"math"
	"strconv"

	"github.com/99designs/gqlgen/graphql"

	"spangraph/internal/fault"
	"spangraph/internal/query"
)

// JSON is an encoded JSON value.
type JSON string

// JSONOf encodes a value, and gives nil for nil.
func JSONOf(value any) *JSON {
	if value == nil {
		return nil
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // only NaN and the infinities fail, and readers turn those into text
	}
	return new(JSON(encoded))
}

// MarshalGQL implements graphql.Marshaler.
func (j JSON) MarshalGQL(w io.Writer) { _, _ = io.WriteString(w, string(j)) } // w is a buffer

// UnmarshalGQL implements graphql.Unmarshaler.
func (j *JSON) UnmarshalGQL(value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fault.Wrap(err, fault.BadUserInput, "the value is not JSON")
	}
	*j = JSON(encoded)
	return nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (j *JSON) UnmarshalJSON(text []byte) error {
	*j = JSON(text)
	return nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Moment) UnmarshalJSON(text []byte) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return m.UnmarshalGQL(value)
}

// AppendFloat writes a finite number as JavaScript would, where gqlgen's own writes a million as 1e+06.
func AppendFloat(buffer []byte, value float64) []byte {
	if size := math.Abs(value); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(buffer, value, 'e', -1, 64)
	}
	return strconv.AppendFloat(buffer, value, 'f', -1, 64)
}

// MarshalFloat is the output of the Float scalar.
func MarshalFloat(value float64) graphql.Marshaler {
	return graphql.WriterFunc(func(w io.Writer) { _, _ = w.Write(AppendFloat(nil, value)) })
}

// UnmarshalFloat is the input of the Float scalar.
func UnmarshalFloat(value any) (float64, error) {
	number, err := graphql.UnmarshalFloat(value)
	if err != nil || finite(number, true) == nil {
		return 0, fault.Wrap(err, fault.BadUserInput, "%.40v is not a finite number", value)
	}
	return number, nil
}

// Text gives nil for the empty text, which stands for no value.
func Text[T ~string](text T) *T {
	if text == "" {
		return nil
	}
	return &text
}

// finite gives nil for a number that is unknown, or that has left the range of a float.
func finite(value float64, known bool) *float64 {
	if !known || math.IsInf(value, 0) || math.IsNaN(value) {
		return nil
	}
	return &value
}

// rounded is finite for the results of arithmetic.
func rounded(value float64, known bool) *float64 {
	if !known {
		return nil
	}
	return finite(query.Round(value), true)
}
