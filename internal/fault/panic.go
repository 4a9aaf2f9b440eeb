package fault

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// OfPanic turns what recover gave into an internal error. It keeps only the runtime's own values,
// since any other could hold content.
func OfPanic(value any) *Error {
	if _, ok := value.(runtime.Error); !ok {
		value = fmt.Sprintf("a value of type %T", value)
	}
	return Of(fmt.Errorf("panic: %v\n%s", value, debug.Stack()))
}

// Contained makes work fail where it would panic, which in a goroutine of our own would end the process.
func Contained(work func() error) func() error {
	return func() (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = OfPanic(value)
			}
		}()
		return work()
	}
}
