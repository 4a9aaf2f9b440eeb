package elastic

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"spangraph/internal/query"
)

// entryFormat goes up with any change to what is cached, since replicas of two versions can share a cache.
const entryFormat = 1

// cacheKey identifies a result by all that it depends on besides the data.
func (v *view) cacheKey(parts ...any) string {
	c := &v.config
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %q %q %q %#v", entryFormat, c.URL, c.CloudID, v.traces.names, c.Rules.Version(), parts))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

// entry is a cached value with the counts under which it holds.
type entry[T any] struct {
	Basis basis
	Value T
}

type cachedCell struct {
	_       struct{} `cbor:",toarray"`
	Step    int64
	Group   []byte
	Partial *query.Partial
}

var decoding, _ = cbor.DecOptions{MaxArrayElements: 1 << 24, MaxMapPairs: 1 << 24}.DecMode()

func encodeEntry[T any](b basis, value T) []byte {
	encoded, _ := cbor.Marshal(entry[T]{b, value}) // it fails only for types that no entry has
	return encoded
}

// decodeEntry gives the value if the census confirms it.
func decodeEntry[T any](encoded []byte, c *census) (T, bool) {
	var e entry[T]
	ok := encoded != nil && decoding.Unmarshal(encoded, &e) == nil && c.confirms(e.Basis)
	return e.Value, ok
}

func cachedCells(cells query.Cells) []cachedCell {
	cached := make([]cachedCell, 0, len(cells))
	for key, partial := range cells {
		cached = append(cached, cachedCell{Step: key.Step, Group: []byte(key.Group), Partial: partial})
	}
	return cached
}

func (v *view) cacheGet(ctx context.Context, keys ...string) [][]byte {
	if v.config.Cache == nil || len(keys) == 0 {
		return make([][]byte, len(keys))
	}
	return v.config.Cache.Get(ctx, keys)
}

func (v *view) cachePut(ctx context.Context, entries map[string][]byte) {
	if v.config.Cache != nil && len(entries) > 0 {
		v.config.Cache.Put(ctx, entries)
	}
}
