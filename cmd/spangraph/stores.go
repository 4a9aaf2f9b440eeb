package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"spangraph/internal/access"
	"spangraph/internal/cache"
	"spangraph/internal/pricing"
	"spangraph/internal/store"
	"spangraph/internal/store/elastic"
	"spangraph/internal/store/elastic/client"
	"spangraph/internal/store/embedded"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

type folderFlag struct {
	DataDir string `placeholder:"DIR" help:"The embedded store's folder. Except in serve, the default is spangraph in the user's data folder."`
}

func (f folderFlag) orDefault() (string, error) {
	if f.DataDir != "" {
		return f.DataDir, nil
	}
	base, err := userDataDir()
	if err != nil {
		return "", fmt.Errorf("give a --data-dir, as there is no default: %w", err)
	}
	return filepath.Join(base, "spangraph"), nil
}

func userDataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); dir != "" {
		return dir, nil
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return os.UserConfigDir() // where these keep applications' data too
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}

type countingFlags struct {
	Prices          string   `placeholder:"FILE" help:"Prices that override and extend the built-in ones."`
	Dialects        string   `placeholder:"FILE" help:"The keys of emitters that no built-in dialect reads."`
	CostAttribute   []string `placeholder:"KEY" help:"An attribute in which the application reports a cost in US dollars. Repeats."`
	AgentTracesOnly bool     `help:"Leave out the traces that have no AI span, such as plain web requests."`
	MaxTraceSpans   int      `default:"${maxSpans}" group:"Limits" help:"The spans of one trace."`
}

func (f countingFlags) rules() (trace.Rules, error) {
	prices, pricesErr := pricing.Load(f.Prices)
	dialects, dialectsErr := dialect.Load(f.Dialects, f.CostAttribute)
	return trace.Rules{Dialects: dialects, Pricer: prices, AgentTracesOnly: f.AgentTracesOnly}, errors.Join(pricesErr, dialectsErr)
}

type elasticFlags struct {
	Elasticsearch         string   `placeholder:"URL" help:"Read traces from this cluster. Credentials: $$SPANGRAPH_ELASTICSEARCH_API_KEY, or a username and $$SPANGRAPH_ELASTICSEARCH_PASSWORD."`
	ElasticsearchCloudID  string   `name:"elasticsearch-cloud-id" placeholder:"ID" help:"An Elastic Cloud id, in place of the URL."`
	ElasticsearchUsername string   `placeholder:"NAME" help:"The user to sign in as."`
	ElasticsearchCAFile   string   `name:"elasticsearch-ca-file" placeholder:"FILE" help:"The PEM certificate of the cluster's own authority."`
	Dataset               []string `placeholder:"NAME" help:"Read the streams traces-NAME.otel-SPACE. Repeats. Default: agent_builder."`
	Redis                 string   `placeholder:"URL" help:"Cache aggregates here and not in memory, such as redis://cache:6379/0, redis+cluster://a:6379?addr=b:6379 or redis+sentinel://a:26379?master_name=NAME. Password: $$SPANGRAPH_REDIS_PASSWORD."`
	CacheDir              string   `placeholder:"DIR" help:"Keep the spans' rows here, without content or identity. It may be deleted at any time. Default: spangraph in the user's cache folder."`
	CacheSize             byteSize `default:"2GiB" placeholder:"SIZE" help:"The most that the rows may take, such as 500MB. 0 keeps none."`
	ContentCacheSize      byteSize `default:"32MiB" placeholder:"SIZE" help:"The most memory for the compressed text of the newest prompts and replies, and for the attributes of root spans, which makes search and comparisons quick. It is never written to disk. With 0, no content stays in memory."`
}

type storeFlags struct {
	folderFlag     `group:"Embedded store"`
	retentionFlags `group:"Embedded store"`
	elasticFlags   `group:"Elasticsearch"`
	countingFlags  `group:"Counting"`
}

type retentionFlags struct {
	Retention        *retention `placeholder:"AGE" help:"Delete traces older than this, such as 30d or 12h. Default: keep all."`
	ContentRetention *retention `placeholder:"AGE" help:"Delete prompts, replies and other content older than this, and keep the figures. 0 never stores any."`
}

// retention is a duration that can also be given in days.
type retention time.Duration

func (r *retention) UnmarshalText(text []byte) error {
	age, err := time.ParseDuration(string(text))
	if days, ok := strings.CutSuffix(string(text), "d"); ok {
		var count uint64
		count, err = strconv.ParseUint(days, 10, 16)
		age = time.Duration(count) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return fmt.Errorf("%q is not an age such as 30d or 12h", text)
	}
	*r = retention(age)
	return nil
}

func (f retentionFlags) Validate() error {
	if f.Retention != nil && *f.Retention == 0 {
		return errors.New("--retention: 0 is not an age such as 30d or 12h; leave the flag out to keep all")
	}
	return nil
}

func (f retentionFlags) keeping(config embedded.Config, policy *access.Policy) embedded.Config {
	config.Retention, config.ContentRetention = time.Duration(*cmp.Or(f.Retention, new(retention))), (*time.Duration)(f.ContentRetention)
	config.IsOpened = policy.IsOpened
	return config
}

func (f countingFlags) folderConfig(dir string, rules trace.Rules) embedded.Config {
	return embedded.Config{Dir: dir, Rules: rules, MaxSpans: f.MaxTraceSpans, Logger: slog.Default()}
}

// byteSize is a number of bytes, with or without a unit.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 500MB or 2GiB", text)
	}
	*b = byteSize(size)
	return nil
}

func (f *storeFlags) onElasticsearch() bool {
	return f.Elasticsearch != "" || f.ElasticsearchCloudID != ""
}

func (f *storeFlags) check() error {
	switch {
	case f.Elasticsearch != "" && f.ElasticsearchCloudID != "":
		return errors.New("give --elasticsearch or --elasticsearch-cloud-id, not both")
	case f.onElasticsearch() && (f.Retention != nil || f.ContentRetention != nil):
		return errors.New("--retention and --content-retention are for the embedded store; in Elasticsearch, set the data streams' lifecycle")
	case !f.onElasticsearch() && f.Redis != "":
		return errors.New("--redis needs --elasticsearch; the embedded store has no replicas to share a cache with")
	case !f.onElasticsearch() && (len(f.Dataset) > 0 || f.ElasticsearchUsername != "" || f.ElasticsearchCAFile != ""):
		return errors.New("--dataset, --elasticsearch-username and --elasticsearch-ca-file need --elasticsearch")
	}
	return errors.Join(
		checkURL("--elasticsearch", f.Elasticsearch, elasticsearchPassword, "http", "https"),
		checkURL("--redis", f.Redis, redisPassword, cache.RedisSchemes...),
	)
}

// open opens Elasticsearch if it is named, else the embedded store in dir.
func (f *storeFlags) open(dir string, rules trace.Rules, policy *access.Policy, logger *slog.Logger) (source store.Store, release func() error, err error) {
	if !f.onElasticsearch() {
		folder, err := embedded.Open(f.keeping(f.folderConfig(dir, rules), policy))
		if err != nil {
			return nil, nil, err
		}
		return folder, folder.Close, nil
	}
	config, err := f.elasticConfig(rules, logger)
	if err != nil {
		return nil, nil, err
	}
	config.Attributes = policy
	cluster, err := elastic.Open(config)
	if err != nil {
		return nil, nil, errors.Join(err, config.Cache.Close())
	}
	return cluster, func() error { return errors.Join(cluster.Close(), config.Cache.Close()) }, nil
}

func (f *storeFlags) elasticConfig(rules trace.Rules, logger *slog.Logger) (elastic.Config, error) {
	apiKey, keyErr := elasticsearchAPIKey.read()
	password, passwordErr := elasticsearchPassword.read()
	cachePassword, cacheErr := redisPassword.read()
	config := elastic.Config{
		Config: client.Config{
			URL: f.Elasticsearch, CloudID: f.ElasticsearchCloudID, CAFile: f.ElasticsearchCAFile,
			APIKey: apiKey, Username: f.ElasticsearchUsername, Password: password,
		},
		Datasets: f.Dataset, Rules: rules, MaxSpans: f.MaxTraceSpans, CacheDir: f.CacheDir, CacheSize: int64(f.CacheSize),
		ContentCacheSize: int64(f.ContentCacheSize), Logger: logger,
	}
	if base, err := os.UserCacheDir(); err == nil && f.CacheDir == "" { // without one, fewer rows are kept in memory
		config.CacheDir = filepath.Join(base, "spangraph")
	}
	err := errors.Join(keyErr, passwordErr, cacheErr)
	switch {
	case err != nil:
	case apiKey != "" && config.Username != "":
		err = fmt.Errorf("sign in with %s or --elasticsearch-username, not both", elasticsearchAPIKey)
	case (config.Username == "") != (password == ""):
		err = fmt.Errorf("--elasticsearch-username and %s go together", elasticsearchPassword)
	case f.Redis == "":
		config.Cache = cache.NewLocal()
	default:
		config.Cache, err = cache.NewRedis(f.Redis, cachePassword, logger)
	}
	return config, err
}
