package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// prompted is a call of 800 and 100 tokens, made some time ago by a user who says one word.
func prompted(n int, ago time.Duration, user, word string) string {
	start := time.Now().Add(-ago).UnixNano()
	return strings.NewReplacer("1700000000000000000", fmt.Sprint(start), "1700000001000000000", fmt.Sprint(start+1e9), `"attributes":[`, fmt.Sprintf(
		`"attributes":[{"key":"user.id","value":{"stringValue":%q}},{"key":"gen_ai.request.model","value":{"stringValue":"small"}},`+
			`{"key":"gen_ai.input.messages","value":{"stringValue":%q}},`, user, `[{"role":"user","parts":[{"type":"text","content":"`+word+`"}]}]`,
	)).Replace(document(n))
}

const contentStates = `{space{spans(range:{from:"now-30d"}){nodes{contentState content{inputMessages{text}} cost{usd}}}}}`

func statesOf(spans ...string) string {
	return `{"space":{"spans":{"nodes":[` + strings.Join(spans, ",") + `]}}}`
}

func kept(word, usd string) string {
	return `{"contentState":"PRESENT","content":{"inputMessages":[{"text":"` + word + `"}]},"cost":{"usd":` + usd + `}}`
}

func dropped(state, usd string) string {
	return `{"contentState":"` + state + `","content":null,"cost":{"usd":` + usd + `}}`
}

func (m machine) prices(perMillion int) string {
	return "--prices=" + m.file("prices.json", fmt.Appendf(nil, `[{"model": "small", "input": %d, "output": %[1]d}]`, perMillion))
}

// filesWith looks for plain text. The store's own tests also look into what is compressed.
func (m machine) filesWith(text string) (found []string) {
	want(m, "reading the folder", filepath.WalkDir(filepath.Join(m.home, "data"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte(text)) {
			found = append(found, entry.Name())
		}
		return err
	}), nil)
	return found
}

func TestCompactClearsADeletedUserFromTheFiles(t *testing.T) {
	m := newMachine(t)
	flags := []string{"--data-dir=data", m.prices(1000)}
	dev := m.start(append([]string{"dev", m.file("calls.jsonl", []byte(prompted(1, time.Hour, "id-qzjvx", "qzjvx")+prompted(2, time.Hour, "id-wkpfy", "wkpfy")))}, flags...)...)
	want(t, "deleting", dev.query(dev.printedToken(), `mutation{deleteTraces(space:"default",filter:{userId:["id-qzjvx"]})}`), `{"deleteTraces":1}`)
	dev.await(`audit subject=dev space=default action=delete count=1\n`)
	m.fail("is held by", "compact", "--data-dir=data")
	dev.stop()

	wantIn(t, "the summary", m.succeed(append([]string{"compact"}, flags...)...), "holds nothing more of what was deleted")
	want(t, "the files with each user", []any{m.filesWith("qzjvx"), len(m.filesWith("wkpfy")) > 0}, "[[] true]")
	dev = m.start(append([]string{"dev"}, flags...)...)
	want(t, "what is left", dev.query(dev.printedToken(), contentStates), statesOf(kept("wkpfy", "0.9")))

	m.fail("absent", "compact", "--data-dir=absent")
	m.fail("no data folder", "compact", "--data-dir=.")
}

func TestContentRetentionKeepsTheFigures(t *testing.T) {
	m := newMachine(t)
	m.succeed("import", "--data-dir=data", m.prices(1000), m.file("calls.jsonl", []byte(prompted(1, time.Hour, "u", "young")+prompted(2, 8*24*time.Hour, "u", "old"))))
	// expect waits, since content expires in the background.
	expect := func(states string, flags ...string) {
		t.Helper()
		dev := m.start(append([]string{"dev", "--data-dir=data"}, flags...)...)
		for deadline := time.Now().Add(patience); dev.query(dev.printedToken(), contentStates) != states && time.Now().Before(deadline); {
			time.Sleep(50 * time.Millisecond)
		}
		want(t, fmt.Sprint(flags), dev.query(dev.printedToken(), contentStates), states)
		dev.stop()
	}
	expect(statesOf(kept("young", "0.9"), dropped("EXPIRED", "0.9")), m.prices(1000), "--content-retention=7d")
	expect(statesOf(kept("young", "1.8"), dropped("EXPIRED", "1.8")), m.prices(2000))
	expect(statesOf(dropped("NOT_STORED", "1.8"), dropped("EXPIRED", "1.8"), dropped("EXPIRED", "1.8")),
		m.prices(2000), "--content-retention=0", m.file("more.jsonl", []byte(prompted(3, time.Minute, "u", "never"))))
}

func TestImportCanLeaveOutContent(t *testing.T) {
	m := newMachine(t)
	m.succeed("import", "--data-dir=data", "--content-retention=0", m.file("calls.jsonl", []byte(prompted(1, time.Hour, "u", "never"))))
	dev := m.start("dev", "--data-dir=data", m.prices(1000))
	want(t, "the call", dev.query(dev.printedToken(), contentStates), statesOf(dropped("NOT_STORED", "0.9")))
	m.fail("for the embedded store", "dev", "--elasticsearch", "http://"+dev.api, "--content-retention", "7d")
}
