// Package pieces stores the large texts of one trace so that what they share is stored once. An agent resends
// its whole history with every call, in any of many formats, so texts are cut where their own bytes say.
package pieces

import (
	"hash/maphash"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Piece is part of a text.
type Piece struct {
	Text string
	Key  Key
}

// Key is a hash of a piece. It is never stored, so its seeds can be secret and no sender can make two pieces collide.
type Key [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// Whole gives a text as one piece.
func Whole(text string) Piece {
	return Piece{text, Key{maphash.String(seeds[0], text), maphash.String(seeds[1], text)}}
}

const (
	// longRun is the least length of a stretch between quotation marks that is a piece by itself. In JSON
	// that is a message's text, which so is the same piece in a reply and in every later prompt.
	longRun = 96
	// Anything longer than leastRolling is also cut by a rolling hash, about every 700 bytes.
	leastRolling = 192
	rollingMask  = 0x1ff << 55
)

// Split cuts a text. Joined in order, the pieces give it back.
func Split(text string) (pieces []Piece) {
	start := 0 // of what is not yet in a piece
	for run := 0; run < len(text); {
		length := strings.IndexByte(text[run:], '"')
		if length < 0 {
			length = len(text) - run
		}
		if length >= longRun {
			pieces, start = appendRolled(appendRolled(pieces, text[start:run]), text[run:run+length]), run+length
		}
		run += length + 1
	}
	return appendRolled(pieces, text[start:])
}

// SplitCBOR cuts well-formed CBOR of definite lengths, so that each long text in it gives the pieces that it would alone.
func SplitCBOR(data string) (pieces []Piece) {
	const byteString, textString, firstWide = 2, 3, 24
	start := 0
	for at := 0; at < len(data); {
		major, length := data[at]>>5, int(data[at]&0x1f)
		if at++; length >= firstWide {
			end := at + 1<<(length-firstWide)
			for length = 0; at < end; at++ {
				length = length<<8 | int(data[at])
			}
		}
		if major != byteString && major != textString {
			continue
		} else if length >= longRun {
			pieces, start = append(appendRolled(pieces, data[start:at]), Split(data[at:at+length])...), at+length
		}
		at += length
	}
	return appendRolled(pieces, data[start:])
}

func appendRolled(pieces []Piece, text string) []Piece {
	for text != "" {
		end := rollingCut(text)
		pieces, text = append(pieces, Whole(text[:end])), text[end:]
	}
	return pieces
}

// rollingCut finds the first place that the 64 bytes before it choose, as FastCDC does. It also cuts before
// a line break, where a history that grows as one text ended the time before.
func rollingCut(text string) int {
	const longest = 64 << 10
	text = text[:min(len(text), longest)]
	var rolled uint64
	for i := leastRolling; i < len(text); i++ {
		if text[i] == '\n' {
			return i
		} else if rolled = rolled<<1 + gears[text[i]]; rolled&rollingMask == 0 {
			return i + 1
		}
	}
	return len(text)
}

// gears must stay as they are: with others, a span that is sent again would no longer look like the stored one.
var gears = func() (gears [256]uint64) {
	for i := range gears {
		gears[i] = xxhash.Sum64([]byte{byte(i)})
	}
	return gears
}()
