// Checks Decisis's proofs with Go's own packages for signed notes and Merkle trees, and with no code of Decisis.
//
//	outside_verifier inclusion DIR
//	outside_verifier consistency VERIFIER_KEY OLD_NOTE PROOF
package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

var hashed = strings.Fields(`version chain seq prev_hash kind recorded_ms trace_id request_id request_hash tenant
	subject_id program receipt body`)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func text(path string) string { return string(must(os.ReadFile(path))) }

func head(keyFile, signed string) (int64, tlog.Hash) {
	verifier := must(note.NewVerifier(strings.TrimSpace(text(keyFile))))
	lines := strings.Split(must(note.Open([]byte(signed), note.VerifierList(verifier))).Text, "\n")
	return must(strconv.ParseInt(lines[1], 10, 64)), must(tlog.ParseHash(lines[2]))
}

// proof gives the number that follows the opening, the hashes, and the signed note.
func proof(path, opening string) (int64, []tlog.Hash, string) {
	top, signed, _ := strings.Cut(strings.TrimPrefix(text(path), opening), "\n\n")
	lines := strings.Split(top, "\n")
	var hashes []tlog.Hash
	for _, line := range lines[1:] {
		hashes = append(hashes, must(tlog.ParseHash(line)))
	}
	return must(strconv.ParseInt(lines[0], 10, 64)), hashes, signed
}

func leaf(path string) tlog.Hash {
	var record map[string]any
	decoder := json.NewDecoder(bytes.NewReader([]byte(text(path))))
	decoder.UseNumber()
	must(0, decoder.Decode(&record))
	digest := sha256.New()
	for _, name := range hashed {
		field := fmt.Sprint(record[name])
		fmt.Fprintf(digest, "%d:%s", len(field), field)
	}
	return tlog.RecordHash(fmt.Appendf(nil, "%x", digest.Sum(nil)))
}

func main() {
	if os.Args[1] == "inclusion" {
		folder := os.Args[2]
		index, hashes, signed := proof(folder+"/record.tlog-proof", "c2sp.org/tlog-proof@v1\nindex ")
		size, root := head(folder+"/verifier.key", signed)
		must(0, tlog.CheckRecord(hashes, size, root, index, leaf(folder+"/record.json")))
		return
	}
	_, hashes, signed := proof(os.Args[4], "old ")
	oldSize, oldRoot := head(os.Args[2], text(os.Args[3]))
	size, root := head(os.Args[2], signed)
	must(0, tlog.CheckTree(hashes, size, root, oldSize, oldRoot))
}
