package embedded

import (
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
)

// DuckDB reads 2,048 values of a column to give one, which for whole chunks can be gigabytes. So a
// chunk is cut into pieces, and neighbouring chunks put theirs in different columns, called shelves.
// Reading a chunk then costs about the same in a store of any size, whatever lies beside it.
const (
	pieceBytes = 4000 // from 4,096 on, DuckDB keeps a value in blocks apart
	shelves    = 16
)

func piecesSchema() string {
	columns := make([]string, shelves)
	for shelf := range columns {
		columns[shelf] = fmt.Sprintf("shelf%d BLOB USING COMPRESSION uncompressed", shelf)
	}
	return "CREATE TABLE IF NOT EXISTS pieces (chunk BIGINT NOT NULL, place BIGINT NOT NULL, " + strings.Join(columns, ", ") + ")"
}

// keepPieces stores the data of the gains, whose chunks have their ids by now.
func keepPieces(tx *transaction, gains []*gain) error {
	return tx.insert("pieces", func(yield func([]driver.Value) bool) {
		for _, g := range gains {
			id, data, row := g.chunk, g.pack(), make([]driver.Value, 2+shelves)
			for place := 0; place < len(data); place += pieceBytes {
				row[0], row[1], row[2+id%shelves] = id, int64(place), data[place:min(place+pieceBytes, len(data))]
				if !yield(row) {
					return
				}
			}
		}
	})
}

// loadPieces gives the data of at least one chunk, by id.
func loadPieces(tx *transaction, ids []int64) (map[int64][]byte, error) {
	var byShelf [shelves][]int64
	for _, id := range ids {
		byShelf[id%shelves] = append(byShelf[id%shelves], id)
	}
	var selects []string
	for shelf, ids := range byShelf {
		if len(ids) > 0 {
			selects = append(selects, fmt.Sprintf("SELECT chunk, place, shelf%d FROM pieces WHERE %s", shelf, exactly("chunk", ids)))
		}
	}

	chunks := make(map[int64][]byte, len(ids))
	var id int64
	var place int
	var piece []byte
	return chunks, tx.each(strings.Join(selects, " UNION ALL "), nil, []any{&id, &place, &piece}, func() error {
		data := chunks[id]
		if missing := place + len(piece) - len(data); missing > 0 { // the pieces come in any order
			data = slices.Grow(data, missing)[:place+len(piece)]
		}
		copy(data[place:], piece)
		chunks[id] = data
		return nil
	})
}
