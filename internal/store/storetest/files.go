package storetest

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"
)

// FolderText joins the bytes of all files in a folder, and what the compressed columns in its files of rows hold.
func FolderText(t testing.TB, dir string) string {
	t.Helper()
	var text bytes.Buffer
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if text.Write(data); err != nil || filepath.Ext(path) != ".rows" {
			return err
		}
		const trailerBytes = 12
		var index struct {
			Columns []struct {
				_              struct{} `cbor:",toarray"`
				ID             cbor.RawMessage
				Offset, Length int
				Checksum       uint32
			}
		}
		err = cbor.Unmarshal(data[binary.BigEndian.Uint64(data[len(data)-trailerBytes:]):len(data)-trailerBytes], &index)
		for _, column := range index.Columns {
			plain, err := zstd.DecodeTo(nil, data[column.Offset:][:column.Length])
			if text.Write(plain); err != nil {
				return err
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}
