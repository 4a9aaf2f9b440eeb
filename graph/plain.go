package graph

import (
	"bytes"
	"context"
	"io"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"spangraph/graph/model"
)

// gqlgen spends a goroutine on each item of a list and a context on each field, which is most of the
// time of a response with thousands of rows. A selection is plain if, at any depth, it has only struct
// fields and methods without arguments of package model. Those cannot wait or fail, and are written
// here in one pass, from the same fields and methods that gqlgen would use. So are the Guard's Lookups,
// since a series names the same agent in each of its rows. If one fails, gqlgen does the work again and places the error.

// output is the JSON of a plain value.
type output struct {
	bytes.Buffer
	ctx          context.Context
	meter        *meter
	objects      int
	counted      struct{ objects, bytes int } // by the meter
	failed, full bool
}

// MarshalGQL implements graphql.Marshaler.
func (o *output) MarshalGQL(w io.Writer) { _, _ = w.Write(o.Bytes()) } // w is a buffer

// goesOn reports whether more may be written. It asks the meter only now and then, since all fields share that.
func (o *output) goesOn() bool {
	const stride = 4 << 10
	return !o.failed && !o.full && (o.Len()-o.counted.bytes < stride || o.count())
}

// count reports whether the response has room for what is written.
func (o *output) count() bool {
	o.full = !o.meter.add(o.objects-o.counted.objects, o.Len()-o.counted.bytes)
	o.counted.objects, o.counted.bytes = o.objects, o.Len()
	return !o.full
}

// discard gives back its room in the response.
func (o *output) discard() {
	o.meter.objects.Add(int64(-o.counted.objects))
	o.meter.bytes.Add(int64(-o.counted.bytes))
}

type writer func(*output, reflect.Value)

// compiler makes writers. Its methods give nil for what is not plain.
type compiler struct {
	schema    *ast.Schema
	operation *graphql.OperationContext
	lookups   map[string]Lookup
}

func (c compiler) value(goType reflect.Type, declared *ast.Type, selections ast.SelectionSet) writer {
	switch definition := c.schema.Types[declared.Name()]; {
	case declared.Elem != nil:
		return list(c.value(goType.Elem(), declared.Elem, selections), declared.NonNull)
	case definition.Kind == ast.Object && !definition.BuiltIn:
		return orNull(c.object(goType, definition, selections))
	case !definition.IsLeafType():
		return nil
	case goType.Kind() == reflect.Pointer:
		write := leaf(goType.Elem())
		return orNull(func(o *output, v reflect.Value) { write(o, v.Elem()) })
	default:
		return leaf(goType)
	}
}

func orNull(write writer) writer {
	if write == nil {
		return nil
	}
	return func(o *output, v reflect.Value) {
		if v.IsNil() {
			o.WriteString("null")
		} else {
			write(o, v)
		}
	}
}

func list(item writer, nonNull bool) writer {
	if item == nil {
		return nil
	}
	write := func(o *output, v reflect.Value) {
		o.WriteByte('[')
		for i := range v.Len() {
			if i > 0 {
				o.WriteByte(',')
			}
			item(o, v.Index(i))
		}
		o.WriteByte(']')
	}
	if nonNull {
		return write
	}
	return orNull(write)
}

func (c compiler) object(goType reflect.Type, definition *ast.Definition, selections ast.SelectionSet) writer {
	satisfies := []string{definition.Name}
	for _, abstract := range c.schema.GetImplements(definition) {
		satisfies = append(satisfies, abstract.Name)
	}
	fields := graphql.CollectFields(c.operation, selections, satisfies)
	keys, writers := make([]string, len(fields)), make([]writer, len(fields))
	for i, field := range fields {
		if keys[i] = `"` + field.Alias + `":`; i > 0 {
			keys[i] = "," + keys[i]
		}
		if writers[i] = c.field(goType, definition, field); writers[i] == nil {
			return nil
		}
	}
	return func(o *output, v reflect.Value) {
		o.WriteByte('{')
		o.objects++
		for i := 0; o.goesOn() && i < len(writers); i++ {
			o.WriteString(keys[i])
			writers[i](o, v)
		}
		o.WriteByte('}')
	}
}

func (c compiler) field(goType reflect.Type, definition *ast.Definition, field graphql.CollectedField) writer {
	if field.Name == "__typename" {
		return func(o *output, _ reflect.Value) { o.WriteString(`"` + definition.Name + `"`) }
	}
	getter, ok := gettersOf(goType)[strings.ToLower(field.Name)]
	if !ok {
		return c.lookedUp(definition, field)
	}
	write := c.value(getter.result, field.Definition.Type, field.Selections)
	if write == nil {
		return nil
	}
	return func(o *output, v reflect.Value) { write(o, getter.get(v)) }
}

// Lookup is the resolver of a scalar that a whole batch of objects loads once. It must not read its field's context.
type Lookup struct {
	result  reflect.Type
	resolve func(context.Context, reflect.Value) (reflect.Value, error)
}

// LookupOf takes the method that gqlgen calls.
func LookupOf[Object, Value any](resolve func(context.Context, *Object) (Value, error)) Lookup {
	return Lookup{reflect.TypeFor[Value](), func(ctx context.Context, v reflect.Value) (reflect.Value, error) {
		object, _ := reflect.TypeAssert[*Object](v)
		value, err := resolve(ctx, object)
		return reflect.ValueOf(value), err
	}}
}

func (c compiler) lookedUp(definition *ast.Definition, field graphql.CollectedField) writer {
	lookup, ok := c.lookups[definition.Name+"."+field.Name]
	if !ok {
		return nil
	}
	write := c.value(lookup.result, field.Definition.Type, nil)
	return func(o *output, v reflect.Value) {
		if value, err := lookup.resolve(o.ctx, v); err != nil {
			o.failed = true
		} else {
			write(o, value)
		}
	}
}

func leaf(goType reflect.Type) writer {
	switch {
	case goType == reflect.TypeFor[model.JSON]():
		return func(o *output, v reflect.Value) { o.WriteString(v.String()) }
	case goType == reflect.TypeFor[time.Time]():
		return func(o *output, v reflect.Value) {
			t, _ := reflect.TypeAssert[time.Time](v)
			o.Write(model.AppendDateTime(o.AvailableBuffer(), t))
		}
	case goType.Kind() == reflect.String:
		return func(o *output, v reflect.Value) { graphql.MarshalString(v.String()).MarshalGQL(o) }
	case goType.Kind() == reflect.Float64:
		return func(o *output, v reflect.Value) { o.Write(model.AppendFloat(o.AvailableBuffer(), v.Float())) }
	case goType.Kind() == reflect.Bool:
		return func(o *output, v reflect.Value) { o.WriteString(strconv.FormatBool(v.Bool())) }
	default:
		return func(o *output, v reflect.Value) { o.Write(strconv.AppendInt(o.AvailableBuffer(), v.Int(), 10)) }
	}
}

type getter struct {
	result reflect.Type
	get    func(reflect.Value) reflect.Value
}

var getters sync.Map // by reflect.Type

// gettersOf lists the fields and plain methods of a pointer to a struct by their names in lower case,
// which is how gqlgen binds them.
func gettersOf(goType reflect.Type) map[string]getter {
	if known, ok := getters.Load(goType); ok {
		return known.(map[string]getter)
	}
	byName := map[string]getter{}
	for field := range goType.Elem().Fields() {
		if field.IsExported() {
			get := func(v reflect.Value) reflect.Value { return v.Elem().Field(field.Index[0]) }
			byName[strings.ToLower(field.Name)] = getter{field.Type, get}
		}
	}
	for method := range goType.Methods() {
		if method.Type.NumIn() == 1 && method.Type.NumOut() == 1 {
			get := func(v reflect.Value) reflect.Value { return method.Func.Call([]reflect.Value{v})[0] }
			byName[strings.ToLower(method.Name)] = getter{method.Type.Out(0), get}
		}
	}
	getters.Store(goType, byName)
	return byName
}
