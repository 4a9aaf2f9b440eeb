// Package yamlfile reads settings files that are a list of entries, and names the line of a mistake.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"spangraph/internal/fault"
)

// Reader walks YAML nodes, because they know their lines. It keeps the first error and reads on.
type Reader struct{ err error }

// Fields are the values of a mapping node, by key.
type Fields map[string]*yaml.Node

// Each visits the entries of every document in a file. The complaint is for one that is no list.
func (r *Reader) Each(name string, data []byte, complaint string, visit func(*yaml.Node)) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); r.err == nil; {
		var document yaml.Node
		if r.err = decoder.Decode(&document); r.err == nil {
			for _, entry := range r.Items(document.Content[0], complaint) {
				visit(entry)
			}
		}
	}
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return fault.New(fault.BadUserInput, "%s: %s", name, strings.TrimPrefix(r.err.Error(), "yaml: "))
}

// Fail notes a mistake.
func (r *Reader) Fail(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
	}
}

// Failed reports whether a mistake was noted.
func (r *Reader) Failed() bool { return r.err != nil }

// Items reads a list.
func (r *Reader) Items(node *yaml.Node, complaint string) []*yaml.Node {
	if node.Kind != yaml.SequenceNode {
		r.Fail(node, "%s", complaint)
		return nil
	}
	return node.Content
}

// OneOrMore reads a list that is not empty, or a lone item.
func OneOrMore(node *yaml.Node) []*yaml.Node {
	if node.Kind != yaml.SequenceNode || len(node.Content) == 0 {
		return []*yaml.Node{node}
	}
	items := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		items[i] = followed(item)
	}
	return items
}

// Fields reads a mapping.
func (r *Reader) Fields(node *yaml.Node, allowed []string, required ...string) Fields {
	node = followed(node)
	if node.Kind != yaml.MappingNode {
		expected := required
		if expected == nil {
			expected = allowed
		}
		r.Fail(node, "expected the keys %s", strings.Join(expected, ", "))
		return nil
	}
	f := Fields{}
	for pair := range slices.Chunk(node.Content, 2) {
		name := pair[0].Value
		if !slices.Contains(allowed, name) {
			r.Fail(pair[0], "unknown key %q: use %s", name, strings.Join(allowed, ", "))
		}
		if f[name] != nil {
			r.Fail(pair[0], "%s is given twice", name)
		}
		f[name] = followed(pair[1])
	}
	for _, name := range required {
		if f[name] == nil {
			r.Fail(node, "%s is missing", name)
		}
	}
	return f
}

// followed gives the node that a YAML alias stands for.
func followed(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}
