package elastic

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spangraph/internal/query"
	"spangraph/internal/trace"
	"spangraph/internal/trace/dialect"
)

// Users implements store.Reader.
func (s *Store) Users(ctx context.Context, space string, keys []string) (map[string]trace.User, error) {
	v, err := s.view(space)
	if err != nil {
		return nil, err
	}
	users := map[string]trace.User{}
	settled := func(m *mapping, key string) bool {
		return users[key].ID != "" && (users[key].Name != "" || !m.has(userNameField))
	}
	err = v.seekUsers(ctx, keys, settled, func(older trace.User) {
		user := users[older.Key]
		users[older.Key] = trace.User{Key: older.Key, ID: cmp.Or(user.ID, older.ID), Name: cmp.Or(user.Name, older.Name)}
	})
	if err != nil {
		return nil, err
	}
	return users, nil
}

var (
	userIDFields   = fieldsOf(dialect.Builtin.Keys(dialect.UserID)...)
	identityFields = append([]string{userNameField}, userIDFields...)
)

// userOf gives the user with one of these keys that attributes name. Dialects differ in which id wins.
func userOf(attributes trace.Attributes, keys []string) trace.User {
	user := dialect.Builtin.Plain().UserOf(attributes)
	for _, name := range dialect.Builtin.Keys(dialect.UserID) {
		if id := attributes.Text(name); id != "" && !slices.Contains(keys, user.Key) {
			user.Key, user.ID = trace.Hash(id), id
		}
	}
	return user
}

// usersIn gives the users with these keys as the documents name them, newest first. A key is a hash,
// so Elasticsearch hashes each distinct id to find the one behind it.
func (v *view) usersIn(ctx context.Context, m *mapping, keys []string, within query.Range) ([]trace.User, error) {
	var users []trace.User
	fields, filter := append(fieldsOf(dialect.UserHashKey), identityFields...), allOf(during(within), m.holding(identityFields...))
	for chunk := range slices.Chunk(keys, maxLookups) {
		records, err := v.variants(ctx, m, fields, filter, func(s *statement, columns []column) string {
			wanted, conditions := s.values(chunk...), []string{"false"}
			for _, c := range columns {
				if slices.Contains(userIDFields, c.field) {
					conditions = append(conditions, fmt.Sprintf("LEFT(SHA256(%s), %d) IN (%s)", c.name, len(trace.Hash("")), wanted))
				} else if c.field == attributePrefix+dialect.UserHashKey {
					conditions = append(conditions, fmt.Sprintf("%s IN (%s)", c.name, wanted))
				}
			}
			return strings.Join(conditions, " OR ")
		})
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			if user := userOf(record.Attributes, chunk); slices.Contains(chunk, user.Key) {
				users = append(users, user)
			}
		}
	}
	return users, nil
}

// idsBehind gives the user ids in the space whose hashes are these keys. That cannot change, so an id is sought once.
func (v *view) idsBehind(ctx context.Context, keys []string) ([]string, error) {
	ids, entryKey := map[string]string{}, func(key string) string { return v.space + "/" + key }
	for _, key := range keys {
		if id := v.userIDs.Get(ctx, []string{entryKey(key)})[0]; id != nil {
			ids[key] = string(id)
		}
	}
	err := v.seekUsers(ctx, keys, func(_ *mapping, key string) bool { return ids[key] != "" }, func(user trace.User) {
		if user.ID != "" && trace.Hash(user.ID) == user.Key {
			ids[user.Key] = user.ID
			v.userIDs.Put(ctx, map[string][]byte{entryKey(user.Key): []byte(user.ID)})
		}
	})
	return slices.Sorted(maps.Values(ids)), err
}

// seekUsers visits the users with these keys, newest first, until each is settled. What spans say goes before what log records do.
func (v *view) seekUsers(ctx context.Context, keys []string, settled func(m *mapping, key string) bool, visit func(trace.User)) error {
	for _, of := range []func(context.Context) (*mapping, error){v.spans, v.events} {
		m, err := of(ctx)
		if err != nil {
			return err
		} else if len(m.mapped(identityFields...)) == 0 {
			continue
		}
		settled := func(key string) bool { return settled(m, key) }
		err = v.lookBack(ctx, m, m.holding(identityFields...), keys, settled, func(keys []string, within query.Range) error {
			found, err := v.usersIn(ctx, m, keys, within)
			for _, user := range found {
				visit(user)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
