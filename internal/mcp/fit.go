package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxAnswerBytes is some 12,000 tokens, which leaves an assistant room to think.
	maxAnswerBytes = 40_000

	shortText = 200
	longText  = 2_000
)

// fit encodes the answer within maxAnswerBytes. It gives up text before it gives up items.
func (a *answer) fit(textLength int) (string, error) {
	for items := maxAnswerBytes; items > 0; {
		cut := cutter{textLength: textLength, items: items, lists: map[string]int{}}
		data := at[object](cut.value(a.Data, "data"))
		if cut.spent <= maxAnswerBytes {
			var encoded bytes.Buffer
			encoder := json.NewEncoder(&encoded)
			encoder.SetEscapeHTML(false)
			if err := encoder.Encode(answer{Notes: slices.Concat(cut.notes(), a.Notes), Errors: a.Errors, Data: data}); err != nil {
				return "", err
			}
			if encoded.Len() <= maxAnswerBytes {
				return strings.TrimSpace(encoded.String()), nil
			}
		}
		if textLength > shortText {
			textLength = max(textLength*9/10, shortText)
		} else {
			items = items * 3 / 4
		}
	}
	return "", fmt.Errorf("the result is over %d bytes even with one item in each list; select fewer fields", maxAnswerBytes)
}

// cutter copies a value with bounds on its texts and lists.
type cutter struct {
	textLength, items int

	spent int            // a lower bound of the copy's size, which ends a hopeless attempt early
	texts bool           // whether any was cut
	lists map[string]int // the greatest full length of those that were cut, by path
}

func (c *cutter) value(value any, path string) any {
	if c.spent++; c.spent > maxAnswerBytes {
		return nil
	}
	switch value := value.(type) {
	case string:
		kept := value
		if !strings.HasSuffix(path, ".endCursor") || len(value) > longText { // part of a cursor is of no use
			kept = clip(value, c.textLength)
		}
		c.texts = c.texts || kept != value
		c.spent += len(kept)
		return kept
	case []any:
		kept := make([]any, min(len(value), c.items))
		if len(kept) < len(value) {
			c.lists[path] = max(c.lists[path], len(value))
		}
		for i := range kept {
			kept[i] = c.value(value[i], path)
		}
		return kept
	case object:
		kept := object{}
		for key, field := range value {
			c.spent += len(key)
			kept[key] = c.value(field, path+"."+key)
		}
		return kept
	default:
		return value
	}
}

func (c *cutter) notes() (notes []string) {
	if c.texts {
		notes = append(notes, fmt.Sprintf("Cut: texts after %d characters, where marked. The graphql tool gives more of one text at a time.", c.textLength))
	}
	for _, path := range slices.Sorted(maps.Keys(c.lists)) {
		notes = append(notes, fmt.Sprintf("Cut: %s has only its first %d of %d items.", path, c.items, c.lists[path]))
	}
	if len(c.lists) > 0 {
		notes = append(notes, "A cursor would skip what was cut. Ask again with a lower `first`, a narrower filter or range, or a longer interval.")
	}
	return notes
}

func clip(text string, length int) string {
	seen := 0
	for offset := range text {
		if seen++; seen > length {
			return fmt.Sprintf("%s… [cut from %d characters]", text[:offset], length+utf8.RuneCountInString(text[offset:]))
		}
	}
	return text
}
