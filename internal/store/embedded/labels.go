package embedded

import (
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"
	"unsafe"
)

// A label is a name or an id in a column. Spans inherit labels, so one long one could fill the disk.
// It is stored once instead, in table labels, and its column holds a stand-in: the mark and its id.
const (
	maxLabelBytes = 256
	labelMark     = "\x1f"
)

func needsStandIn(text string) bool {
	return len(text) > maxLabelBytes || strings.HasPrefix(text, labelMark)
}

// labelID is the same in every space, so that a label groups and counts as one across them.
func labelID(text string) int64 { return idOf("", []byte(text)) }

func standIn(id int64) string { return labelMark + strconv.FormatInt(id, 10) }

// columnText is what a column holds for this text.
func columnText(text string) string {
	if needsStandIn(text) {
		return standIn(labelID(text))
	}
	return text
}

// labelSet gathers the labels that need storing.
type labelSet struct {
	texts     map[int64]string
	byAddress map[labelAddress]string // spares hashing an inherited label once for each span
}

type labelAddress struct {
	data *byte
	size int
}

// add is columnText, and remembers the label.
func (s *labelSet) add(text string) string {
	if !needsStandIn(text) {
		return text
	}
	address := labelAddress{unsafe.StringData(text), len(text)}
	if s.byAddress[address] == "" {
		id := labelID(text)
		s.texts[id], s.byAddress[address] = text, standIn(id)
	}
	return s.byAddress[address]
}

func (s *labelSet) keep(tx *transaction) error {
	if err := missingFrom(tx, "labels", s.texts); err != nil {
		return err
	}
	return tx.insert("labels", func(yield func([]driver.Value) bool) {
		for id, text := range s.texts {
			if !yield([]driver.Value{id, text}) {
				return
			}
		}
	})
}

// expand replaces stand-ins with their labels.
func (tx *transaction) expand(texts ...*string) (err error) {
	for _, text := range texts {
		id, isStandIn := strings.CutPrefix(*text, labelMark)
		if !isStandIn {
			continue
		}
		if tx.labels[id] == "" {
			if tx.labels[id], err = single[string](tx, "SELECT text FROM labels WHERE id = ?::VARCHAR::BIGINT", id); err != nil {
				return err
			}
		}
		*text = tx.labels[id]
	}
	return nil
}

// dropUnusedLabels follows a deletion. A trace's labels are all among those of its spans.
func dropUnusedLabels(tx *transaction) error {
	if count, err := single[int64](tx, "SELECT count(*) FROM labels"); count == 0 || err != nil {
		return err
	}
	used := []string{"SELECT text FROM names WHERE starts_with(text, $1)"}
	for _, field := range spanFields {
		used = append(used, fmt.Sprintf("SELECT %q FROM spans WHERE starts_with(%[1]q, $1)", field))
	}
	return tx.exec("DELETE FROM labels WHERE $1 || id NOT IN ("+strings.Join(used, " UNION ")+")", labelMark)
}
