package cache

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"log/slog"
	"strings"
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
	client    redis.UniversalClient
	timeout   time.Duration
	logger    *slog.Logger
	restUntil atomic.Int64 // nanoseconds since 1970
}

func init() { logging.Disable() } // the client would print to standard error what is logged here

// RedisSchemes begin the URLs that NewRedis takes. Those with rediss use TLS.
var RedisSchemes = []string{"redis", "rediss", "redis+cluster", "rediss+cluster", "redis+sentinel", "rediss+sentinel"}

// NewRedis makes a cache that replicas share. It does not wait for Redis to answer.
func NewRedis(url, password string, logger *slog.Logger) (Cache, error) {
	client, readTimeout, err := newClient(url, password)
	if err != nil { // the parser's message would quote the URL
		return nil, errors.New("the Redis address must look like redis://host:6379/0, redis+cluster://host:6379?addr=other:6379 " +
			"or redis+sentinel://host:26379/0?master_name=NAME, with rediss for TLS")
	}
	return &shared{timeout: max(readTimeout, leastTimeout), client: client, logger: cmp.Or(logger, slog.Default())}, nil
}

func newClient(url, password string) (client redis.UniversalClient, readTimeout time.Duration, err error) {
	scheme, rest, _ := strings.Cut(url, "://")
	scheme, topology, _ := strings.Cut(scheme, "+")
	switch url = scheme + "://" + rest; topology {
	case "cluster":
		o, err := redis.ParseClusterURL(url)
		if err != nil {
			return nil, 0, err
		}
		o.Password, o.ContextTimeoutEnabled, o.DialerRetries = cmp.Or(password, o.Password), true, 1
		return redis.NewClusterClient(o), o.ReadTimeout, nil
	case "sentinel":
		o, err := redis.ParseFailoverURL(url)
		if err != nil || o.MasterName == "" {
			return nil, 0, errors.Join(err, errors.New("no master_name"))
		}
		o.Password, o.ContextTimeoutEnabled, o.MaxRetries, o.DialerRetries = cmp.Or(password, o.Password), true, 1, 1
		o.SentinelPassword = cmp.Or(o.SentinelPassword, password)
		return redis.NewFailoverClient(o), o.ReadTimeout, nil
	}
	o, err := redis.ParseURL(url)
	if err != nil {
		return nil, 0, err
	}
	o.Password, o.ContextTimeoutEnabled, o.MaxRetries, o.DialerRetries = cmp.Or(password, o.Password), true, 1, 1
	return redis.NewClient(o), o.ReadTimeout, nil
}

func (s *shared) Get(ctx context.Context, keys []string) [][]byte {
	values := make([][]byte, len(keys))
	if len(keys) == 0 {
		return values
	}
	// One command for each key, since a cluster spreads them over its nodes. Each also renews its entry.
	s.call(ctx, func(ctx context.Context) (failure error) {
		pipeline, found := s.client.Pipeline(), make([]*redis.StringCmd, len(keys))
		for i, key := range keys {
			found[i] = pipeline.GetEx(ctx, keyPrefix+key, lifetime)
		}
		_, _ = pipeline.Exec(ctx) // each command has its own error
		for i, command := range found {
			if sealed, err := command.Bytes(); err == nil {
				values[i] = unseal(keys[i], sealed)
			} else if !errors.Is(err, redis.Nil) && !redis.HasErrorPrefix(err, "WRONGTYPE") {
				failure = err
			}
		}
		return failure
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
