package embedded

import (
	"database/sql/driver"
	"maps"
	"reflect"
	"slices"

	"spangraph/internal/trace"
)

// origin is a resource or a scope. It is stored once in a space, however many spans share it.
type origin struct {
	id         int64
	space      string
	data       []byte
	attributes trace.Attributes
}

// originSet encodes each resource and scope once, knowing a shared map by its address.
type originSet map[originKey]*origin

type originKey struct {
	space, name, version string
	attributes           uintptr // the origin keeps the map alive
}

func (s originSet) add(space string, of trace.Scope) (int64, error) {
	key := originKey{space, of.Name, of.Version, reflect.ValueOf(of.Attributes).Pointer()}
	if s[key] == nil {
		data, err := encoder.Marshal(storedOrigin{Name: of.Name, Version: of.Version, Attributes: of.Attributes})
		if err != nil {
			return 0, err
		}
		s[key] = &origin{idOf(space, data), space, data, of.Attributes}
	}
	return s[key].id, nil
}

// missingFrom removes the entries whose ids a table has.
func missingFrom[T any](tx *transaction, table string, byID map[int64]T) error {
	if len(byID) == 0 {
		return nil
	}
	present, err := column[int64](tx, "SELECT id FROM "+table+" WHERE "+among("id", slices.Collect(maps.Keys(byID))))
	for _, id := range present {
		delete(byID, id)
	}
	return err
}

func keepOrigins(tx *transaction, byID map[int64]*origin) error {
	if err := missingFrom(tx, "origins", byID); err != nil {
		return err
	}
	return tx.insert("origins", func(yield func([]driver.Value) bool) {
		for _, o := range byID {
			if !yield([]driver.Value{o.id, o.space, o.data}) {
				return
			}
		}
	})
}

func loadOrigins(tx *transaction, ids []int64) (map[int64]trace.Scope, error) {
	origins := map[int64]trace.Scope{}
	if len(ids) == 0 {
		return origins, nil
	}
	var id int64
	var data []byte
	return origins, tx.each("SELECT id, data FROM origins WHERE "+among("id", ids), nil, []any{&id, &data}, func() (err error) {
		origins[id], err = decodeOrigin(data)
		return err
	})
}
