package dialect

import "testing"

func (d *Dialect) ReadKeys() []string { return d.readKeys(true) }

func TestTheBuiltInKeysLeaveRoomForAnOwnersKeys(t *testing.T) {
	if used := len(Builtin.ids) + maxOwnKeys + maxOwnKeys/4; used > maxKeys {
		t.Errorf("raise maxKeys to %d or more", used)
	}
}
