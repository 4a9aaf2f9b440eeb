package cache_test

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"spangraph/internal/cache"
	"spangraph/internal/testenv"
)

func connect(t *testing.T, server *testenv.RedisServer) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Address})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func do(t *testing.T, client *redis.Client, command ...any) {
	t.Helper()
	if err := client.Do(t.Context(), command...).Err(); err != nil {
		t.Fatal(command, err)
	}
}

// share has one replica put some entries, which another must find.
func share(t *testing.T, url string) (keys []string, reader cache.Cache) {
	t.Helper()
	var replicas [2]cache.Cache
	for i := range replicas {
		var err error
		if replicas[i], err = cache.NewRedis(url, "", nil); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = replicas[i].Close() })
	}
	entries := map[string][]byte{}
	for i := range 40 {
		entries[fmt.Sprint("key-", i)] = fmt.Append(nil, "value-", i)
	}
	replicas[0].Put(t.Context(), entries)
	keys = append(slices.Sorted(maps.Keys(entries)), "absent")
	for i, value := range replicas[1].Get(t.Context(), keys) {
		if string(value) != string(entries[keys[i]]) {
			t.Errorf("%s is %q", keys[i], value)
		}
	}
	return keys, replicas[1]
}

func TestAnEntryInUseDoesNotExpire(t *testing.T) {
	server := testenv.StartRedis(t)
	keys, reader := share(t, server.URL)
	client, key := connect(t, server), "spangraph:"+keys[0]
	do(t, client, "EXPIRE", key, 600)
	reader.Get(t.Context(), keys[:1])
	if left := client.TTL(t.Context(), key).Val(); left < 47*time.Hour {
		t.Errorf("after a use it has %s left", left)
	}
}

func TestACluster(t *testing.T) {
	var nodes [2]*redis.Client
	var addresses, buses [2]string
	for i := range nodes {
		_, buses[i], _ = net.SplitHostPort(testenv.FreeAddress(t))
		server := testenv.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", buses[i])
		nodes[i], addresses[i] = connect(t, server), server.Address
		do(t, nodes[i], "CLUSTER", "ADDSLOTSRANGE", 8192*i, 8192*i+8191)
	}
	host, port, _ := net.SplitHostPort(addresses[1])
	do(t, nodes[0], "CLUSTER", "MEET", host, port, buses[1])
	for _, node := range nodes {
		for deadline := time.Now().Add(time.Minute); !strings.Contains(node.ClusterInfo(t.Context()).Val(), "cluster_state:ok"); time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the cluster never formed")
			}
		}
	}
	share(t, "redis+cluster://"+addresses[0]+"?read_timeout=30s")
	for i, node := range nodes {
		if node.DBSize(t.Context()).Val() == 0 {
			t.Errorf("node %d holds no entry", i)
		}
	}
}

func TestASentinel(t *testing.T) {
	primary := testenv.StartRedis(t)
	host, port, _ := net.SplitHostPort(primary.Address)
	config := filepath.Join(t.TempDir(), "sentinel.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, "sentinel monitor traces %s %s 1\n", host, port), 0o600); err != nil {
		t.Fatal(err)
	}
	share(t, "redis+sentinel://"+testenv.StartSentinel(t, config).Address+"?master_name=traces&read_timeout=30s")
	if held := connect(t, primary).DBSize(t.Context()).Val(); held != 40 {
		t.Errorf("the primary holds %d entries", held)
	}
}
