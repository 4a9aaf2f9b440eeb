// Package pyliteral reads the Python literals that some emitters write in place of JSON.
package pyliteral

import (
	"encoding/json"
	"strconv"
	"strings"
)

var constants = map[string]string{"None": "null", "True": "true", "False": "false"}

// ToJSON rewrites a dict, list or tuple of plain values as JSON. It fails on anything else, such as an object's repr.
func ToJSON(text string) (string, bool) {
	var out []byte
	for rest := strings.TrimSpace(text); rest != ""; {
		switch c := rest[0]; {
		case c == '\'' || c == '"':
			value, tail, ok := unquote(rest)
			if !ok {
				return "", false
			}
			quoted, _ := json.Marshal(value) // text always encodes
			out, rest = append(out, quoted...), tail
		case 'A' <= c && c <= 'Z':
			end := strings.IndexAny(rest, ",)]} ")
			if end < 0 || constants[rest[:end]] == "" {
				return "", false
			}
			out, rest = append(out, constants[rest[:end]]...), rest[end:]
		case c == '(':
			out, rest = append(out, '['), rest[1:]
		case c == ')' || strings.HasPrefix(rest, ",)"):
			out, rest = append(out, ']'), rest[strings.IndexByte(rest, ')')+1:]
		default:
			out, rest = append(out, c), rest[1:]
		}
	}
	return string(out), len(out) > 0 && (out[0] == '{' || out[0] == '[') && json.Valid(out)
}

// unquote reads the string literal that text starts with. The escapes that repr writes are Go's too.
func unquote(text string) (value, rest string, ok bool) {
	var read strings.Builder
	quote := text[0]
	for rest = text[1:]; rest != ""; {
		if rest[0] == quote {
			return read.String(), rest[1:], true
		}
		char, _, tail, err := strconv.UnquoteChar(rest, quote)
		if err != nil {
			break
		}
		read.WriteRune(char)
		rest = tail
	}
	return "", "", false
}
