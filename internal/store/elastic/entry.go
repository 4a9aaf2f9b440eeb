package elastic

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
)

// entryFormat goes up with any change to what is cached, since replicas of two versions can share a cache.
const entryFormat = 4

// cacheKey identifies a result by all that it depends on besides the data.
func (v *view) cacheKey(parts ...any) string {
	c := &v.config
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %q %q %q %#v", entryFormat, c.URL, c.CloudID, v.traces.names, c.Rules.Version(), parts))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

// encodeEntry gives a value with the counts under which it holds.
func encodeEntry[T any](b basis, value T, code func(*codec, *T)) []byte {
	var c codec
	c.basis(&b)
	code(&c, &value)
	return c.data
}

// decodeEntry gives the value if the census confirms it.
func decodeEntry[T any](encoded []byte, counts *census, code func(*codec, *T)) (value T, ok bool) {
	c := codec{data: encoded, reading: true}
	var b basis
	if c.basis(&b); c.broken || !counts.confirms(b) {
		return value, false
	}
	code(&c, &value)
	return value, !c.broken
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
