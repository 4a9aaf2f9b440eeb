package trace

// MaxBytes bounds the content that one read holds in memory, and the size of one trace without its content.
const MaxBytes = 256 << 20

// SizeOf estimates a value's size as text. It is 0 just when the value has no elements.
func SizeOf(value any) (size int) {
	switch v := value.(type) {
	case nil:
	case string:
		size = len(v) + 1
	case *Deferred:
		size = int(v.Size)
	case []any:
		for _, element := range v {
			size += SizeOf(element)
		}
	case map[string]any:
		size = 2
		for key, element := range v {
			size += len(key) + 1 + SizeOf(element)
		}
	default:
		size = 4
	}
	return size
}

// Size is about that of the span's own attributes and events as text.
func (s *Span) Size() int64 {
	size := SizeOf(map[string]any(s.Record.Attributes))
	for _, event := range s.Events {
		size += SizeOf(map[string]any(event.Attributes)) + SizeOf(event.Body)
	}
	return int64(size)
}

// ReadingSizes gives, for each of the trace's spans, about how much must be parsed to read its content.
// Any number of calls can borrow from one double, so the sum can be far more than the trace's size.
func (t *Trace) ReadingSizes() []int64 {
	own := make([]int64, len(t.Spans))
	for i, span := range t.Spans {
		own[i] = span.Size()
	}
	sizes := make([]int64, len(t.Spans))
	for i, span := range t.Spans {
		sizes[i] = own[i]
		for _, double := range span.Doubles {
			sizes[i] += own[double.own.index]
		}
	}
	return sizes
}
