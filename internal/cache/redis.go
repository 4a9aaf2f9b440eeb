package cache

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

const (
	keyPrefix = "spangraph:"
	// After a call fails or times out, Redis is left alone for a while, so that one request pays for
	// an outage and not all of them.
	leastTimeout = time.Second
	rest         = 5 * time.Second
)

type shared struct {
	client    *redis.Client
	timeout   time.Duration
	logger    *slog.Logger
	restUntil atomic.Int64 // nanoseconds since 1970
}

func init() { logging.Disable() } // the client would print to standard error what is logged here

// NewRedis makes a cache that replicas share. It does not wait for Redis to answer.
func NewRedis(url, password string, logger *slog.Logger) (Cache, error) {
	options, err := redis.ParseURL(url)
	if err != nil { // the parser's message would quote the URL
		return nil, errors.New("the Redis address must look like redis://host:6379/0, or rediss://host:6379/0 for TLS")
	}
	if password != "" {
		options.Password = password
	}
	timeout := max(options.ReadTimeout, leastTimeout)
	options.ContextTimeoutEnabled = true
	options.MaxRetries, options.DialerRetries = 1, 1
	if logger == nil {
		logger = slog.Default()
	}
	return &shared{timeout: timeout, client: redis.NewClient(options), logger: logger}, nil
}

func (s *shared) Get(ctx context.Context, keys []string) [][]byte {
	values := make([][]byte, len(keys))
	if len(keys) == 0 {
		return values
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = keyPrefix + key
	}
	s.call(ctx, func(ctx context.Context) error {
		found, err := s.client.MGet(ctx, names...).Result()
		for i, item := range found {
			if text, ok := item.(string); ok {
				values[i] = unseal(keys[i], []byte(text))
			}
		}
		return err
	})
	return values
}

func (s *shared) Put(ctx context.Context, entries map[string][]byte) {
	s.call(ctx, func(ctx context.Context) error {
		pipeline := s.client.Pipeline()
		for key, value := range entries {
			if len(value) <= maxEntryBytes {
				pipeline.Set(ctx, keyPrefix+key, seal(key, value), lifetime)
			}
		}
		_, err := pipeline.Exec(ctx)
		return err
	})
}

func (s *shared) Close() error { return s.client.Close() }

func (s *shared) call(ctx context.Context, do func(context.Context) error) {
	if time.Now().UnixNano() < s.restUntil.Load() {
		return
	}
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if err := do(limited); err != nil && ctx.Err() == nil {
		s.restUntil.Store(time.Now().Add(rest).UnixNano())
		s.logger.WarnContext(ctx, "Redis failed; going on without the cache", "for", rest.String(), "error", err)
	}
}

// seal adds a checksum that covers the key too, so that neither a damaged value nor one under the
// wrong key is ever taken for an answer.
func seal(key string, value []byte) []byte {
	return append(binary.BigEndian.AppendUint32(make([]byte, 0, crc32.Size+len(value)), checksum(key, value)), value...)
}

func unseal(key string, sealed []byte) []byte {
	if len(sealed) < crc32.Size || binary.BigEndian.Uint32(sealed) != checksum(key, sealed[crc32.Size:]) {
		return nil
	}
	return sealed[crc32.Size:]
}

func checksum(key string, value []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, value)
}
