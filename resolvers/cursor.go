package resolvers

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"spangraph/internal/fault"
	"spangraph/internal/query"
	"spangraph/loaders"
)

const cursorVersion = 1

// cursor is a place in a list. It grants nothing, so it needs no signature: all that a forged one can
// do is choose another place or time in a list that the caller may read.
type cursor struct {
	list     listID
	now      time.Time
	position query.Position
}

// listID is a hash of a field, its owner, and all its arguments but those that page.
type listID [8]byte

// cursorHead is the part of fixed size. The position's two ids follow it.
type cursorHead struct {
	Version     byte
	List        listID
	Now         int64
	Value       float64
	Null        bool
	FirstLength uint32
}

func (c cursor) encode() string {
	p := c.position
	head := cursorHead{cursorVersion, c.list, c.now.UnixNano(), p.Value, p.Null, uint32(len(p.TraceID))}
	packed, _ := binary.Append(nil, binary.BigEndian, head) // fails only for types without a fixed size
	return base64.RawURLEncoding.EncodeToString(append(packed, p.TraceID+p.SpanID...))
}

func decodeCursor(text string) (cursor, error) {
	var head cursorHead
	packed, notBase64 := base64.RawURLEncoding.DecodeString(text)
	length, short := binary.Decode(packed, binary.BigEndian, &head)
	ids := string(packed[length:])
	if notBase64 != nil || short != nil || head.Version != cursorVersion || int64(head.FirstLength) > int64(len(ids)) ||
		math.IsNaN(head.Value) || math.IsInf(head.Value, 0) {
		return cursor{}, fault.New(fault.BadUserInput, "`after` is not a cursor: pass the endCursor of the page before, or leave it out")
	}
	position := query.Position{Value: head.Value, Null: head.Null, TraceID: ids[:head.FirstLength], SpanID: ids[head.FirstLength:]}
	return cursor{head.List, time.Unix(0, head.Now).UTC(), position}, nil
}

// pager reads the paging arguments of the current field.
type pager struct {
	chooser
	first    int
	after    *query.Position
	question [sha256.Size]byte
}

// newPager checks `first`, and that `after` continues this owner's list.
func newPager(ctx context.Context, owner loaders.Key) (*pager, error) {
	r, field := requestOf(ctx), graphql.GetFieldContext(ctx)
	p := &pager{chooser: chooser{r.now()}, first: field.Args["first"].(int)}
	if p.first < 0 {
		return nil, fault.New(fault.BadUserInput, "`first` cannot be negative")
	}
	if most := r.limits.MaxFirst(field.Field.Definition.Type.Name()); p.first > most {
		return nil, fault.New(fault.LimitExceeded, "`first` is over the page size limit of %d; get the rest with `after`", most)
	}

	arguments := maps.Clone(field.Args)
	delete(arguments, "first")
	delete(arguments, "after")
	encoded, err := json.Marshal([]any{field.Object, field.Field.Name, arguments})
	if err != nil {
		return nil, err
	}
	p.question = sha256.Sum256(encoded)

	if after, _ := field.Args["after"].(*string); after != nil {
		c, err := decodeCursor(*after)
		if err != nil {
			return nil, err
		}
		if c.list != p.listOf(owner) {
			return nil, fault.New(fault.BadUserInput,
				"this cursor is from another query: repeat that query's arguments unchanged, or leave `after` out to start again")
		}
		p.now, p.after = c.now, &c.position
	}
	return p, nil
}

func (p *pager) listOf(owner loaders.Key) listID {
	sum := sha256.Sum256(append(p.question[:], query.GroupOf(owner.Space, owner.ID)...))
	return listID(sum[:])
}

func (p *pager) cursorAt(owner loaders.Key, position query.Position) string {
	return cursor{p.listOf(owner), p.now, position}.encode()
}
