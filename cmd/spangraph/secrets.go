package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// secret names a variable. No secret has a flag, since every user of a machine can read its command lines.
type secret string

const (
	jwtSecret             secret = "SPANGRAPH_JWT_SECRET"
	elasticsearchAPIKey   secret = "SPANGRAPH_ELASTICSEARCH_API_KEY"
	elasticsearchPassword secret = "SPANGRAPH_ELASTICSEARCH_PASSWORD"
	redisPassword         secret = "SPANGRAPH_REDIS_PASSWORD"
	clientToken           secret = "SPANGRAPH_TOKEN"
)

// read gives the variable's value, or the text of the file that the variable with _FILE added names.
func (s secret) read() (string, error) {
	value, path := os.Getenv(string(s)), os.Getenv(string(s)+"_FILE")
	if path == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("set %s or %[1]s_FILE, not both", s)
	}
	value, err := readSecretFile(path)
	if err != nil {
		return "", fmt.Errorf("%s_FILE: %w", s, err)
	}
	return value, nil
}

func readSecretFile(path string) (string, error) {
	text, err := os.ReadFile(path)
	value := strings.TrimRight(string(text), "\r\n")
	if err == nil && value == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return value, err
}

// checkURL refuses a malformed URL, and one with a password, without repeating either.
func checkURL(flag, text string, instead secret, schemes ...string) error {
	if text == "" {
		return nil
	}
	parsed, err := url.Parse(text)
	if err == nil {
		if _, has := parsed.User.Password(); has && instead != "" {
			return fmt.Errorf("%s holds a password, which other users of the machine could read; set %s instead", flag, instead)
		} else if has {
			return fmt.Errorf("%s must not hold a password", flag)
		}
		if slices.Contains(schemes, parsed.Scheme) && parsed.Host != "" {
			return nil
		}
	}
	return fmt.Errorf("%s needs a URL that starts with %s://", flag, strings.Join(schemes, ":// or "))
}

// localSecret gives the JWT secret that dev and token share: the variable's, else a random one that
// is kept in the data folder.
func localSecret(folder folderFlag) ([]byte, error) {
	value, err := jwtSecret.read()
	if value != "" || err != nil {
		return []byte(value), err
	}
	dir, err := folder.orDefault()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "jwt-secret")
	if value, err = readSecretFile(path); errors.Is(err, fs.ErrNotExist) {
		if err = createSecretFile(path); err == nil {
			value, err = readSecretFile(path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep a JWT secret in the data folder; choose another --data-dir or set %s: %w", jwtSecret, err)
	}
	return []byte(value), nil
}

// createSecretFile links a finished file into place, so that two commands that start together agree.
func createSecretFile(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	defer os.Remove(draft)
	if err := os.WriteFile(draft, []byte(rand.Text()+rand.Text()+"\n"), 0o600); err != nil {
		return err
	}
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
