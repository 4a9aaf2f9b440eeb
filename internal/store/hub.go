package store

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// maxPending bounds what a listener that has stopped reading can cost. Past it, its channel is closed.
const maxPending = 100_000

// Hub passes the ids of changed traces to the listeners of each space. The zero value is ready.
type Hub struct {
	mutex     sync.Mutex
	listeners map[*listener]struct{}
}

type listener struct {
	space   string
	pending map[string]struct{}
	wake    chan struct{}
	drop    context.CancelFunc
}

// Listen implements Reader.Watch.
func (h *Hub) Listen(ctx context.Context, space string) <-chan []string {
	ctx, drop := context.WithCancel(ctx)
	l := &listener{space: space, pending: map[string]struct{}{}, wake: make(chan struct{}, 1), drop: drop}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.listeners == nil {
		h.listeners = map[*listener]struct{}{}
	}
	h.listeners[l] = struct{}{}

	changes := make(chan []string)
	go func() {
		defer close(changes)
		defer h.remove(l)
		h.forward(ctx, l, changes)
	}()
	return changes
}

// Publish tells the space's listeners of changed traces, without waiting for any of them.
func (h *Hub) Publish(space string, traceIDs []string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for l := range h.listeners {
		if l.space != space {
			continue
		}
		if len(l.pending) > maxPending {
			l.drop()
			continue
		}
		for _, id := range traceIDs {
			l.pending[id] = struct{}{}
		}
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

func (h *Hub) forward(ctx context.Context, l *listener, changes chan<- []string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
		}
		if ids := h.take(l); len(ids) > 0 {
			select {
			case <-ctx.Done():
				return
			case changes <- ids:
			}
		}
	}
}

func (h *Hub) take(l *listener) []string {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	ids := slices.Sorted(maps.Keys(l.pending))
	clear(l.pending)
	return ids
}

func (h *Hub) remove(l *listener) {
	l.drop()
	h.mutex.Lock()
	defer h.mutex.Unlock()
	delete(h.listeners, l)
}
