package elastic

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"spangraph/internal/store/elastic/client"
)

// profileID is the form of Kibana's user ids. Only these go into a URL.
var profileID = regexp.MustCompile(`^u_[A-Za-z0-9_-]{1,64}$`)

// DisplayNames implements store.Directory with the user profile API. That needs the read_security
// privilege and is closed on Serverless, so a refusal only means that there are no names.
func (s *Store) DisplayNames(ctx context.Context, userIDs []string) (map[string]string, error) {
	const idsPerURL = 50 // a request line may have 4 KB
	names := map[string]string{}
	ids := slices.DeleteFunc(slices.Clone(userIDs), func(id string) bool { return !profileID.MatchString(id) })
	for chunk := range slices.Chunk(ids, idsPerURL) {
		reply, err := client.Call[struct {
			Profiles []struct {
				UID  string
				User struct {
					FullName string `json:"full_name"`
					Email    string
				}
			}
		}](ctx, s.cluster.Client, client.Request{Method: http.MethodGet, Path: "/_security/profile/" + strings.Join(chunk, ",")}, nil)
		if err != nil {
			if client.MayPass(err) {
				return nil, err
			}
			break
		}
		for _, profile := range reply.Profiles {
			if name := cmp.Or(profile.User.FullName, profile.User.Email); name != "" {
				names[profile.UID] = name
			}
		}
	}
	return names, nil
}
