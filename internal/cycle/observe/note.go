package observe

import (
	"encoding/json"
	"maps"
	"math"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// A server that does not read its tuned value at start returns to its own after a crash. Once that value has been
// cut, nothing shows it any more, and the record may be lost or its AppTuning renamed. So the memory that it takes
// is noted on the machine itself, before the cut.

// note has the MiB that each setting takes when its server starts.
type note map[string]int64

// readNote takes a note that is not valid for one that holds all of the machine's memory.
func readNote(m platform.Machine) (found note, valid bool) {
	found = note{}
	if m.Notes.BootSettings != "" && (json.Unmarshal([]byte(m.Notes.BootSettings), &found) != nil || found == nil) {
		return note{}, false
	}
	return found, true
}

func (vm *VM) readNotes() {
	noted, valid := note{}, true
	for _, m := range vm.Machines {
		found, ok := readNote(m)
		valid = valid && ok
		for setting, memory := range found {
			noted[setting] = min(max(noted[setting], memory), resources.Unbounded)
		}
	}
	for _, p := range vm.Parameters {
		if memory, found := noted[p.ServerSetting()]; found && p.MemoryPerUnit > 0 {
			p.adopt(memory)
			delete(noted, p.ServerSetting())
		}
	}
	for _, memory := range noted {
		vm.unclaimed += memory
	}
	if !valid {
		vm.unclaimed = vm.Size().Memory
	}
}

// adopt takes the boot value from the machines' notes where they know more, or where the user has lowered it.
func (p *Parameter) adopt(memory int64) {
	if memory > p.bootMemory() || memory < p.State.Noted {
		p.State.BootValue = int64(float64(memory) / p.MemoryPerUnit)
	}
	p.State.Noted = memory
}

func (p *Parameter) bootMemory() int64 { return int64(math.Ceil(p.Memory(p.State.BootValue))) }

// HidesBootValue reports whether the parameter is tuned below what its server starts with.
func (p *Parameter) HidesBootValue() bool {
	return p.MemoryPerUnit > 0 && !p.ReadAtStart() && p.State.Tuned != nil && *p.State.Tuned < p.State.BootValue
}

// NotesFor returns the notes that a machine should have. They are the machine's own if there is nothing to change.
func (vm *VM) NotesFor(m platform.Machine) platform.Notes {
	if _, keeps := vm.Platform.(platform.NoteKeeper); !keeps {
		return m.Notes
	}
	return platform.Notes{BootSettings: vm.bootNote(m), OriginalSize: vm.originalNote(m)}
}

func (vm *VM) bootNote(m platform.Machine) string {
	found, valid := readNote(m)
	if !valid {
		return m.Notes.BootSettings
	}
	wanted := maps.Clone(found)
	for _, p := range vm.Parameters {
		switch {
		case p.HidesBootValue():
			wanted[p.ServerSetting()] = max(wanted[p.ServerSetting()], p.bootMemory())
		case p.startsFromFile():
			delete(wanted, p.ServerSetting())
		}
	}
	switch {
	case maps.Equal(found, wanted):
		return m.Notes.BootSettings
	case len(wanted) == 0:
		return ""
	}
	// A map of numbers cannot fail to be encoded.
	text, _ := json.Marshal(wanted)
	return string(text)
}

// Unclaimed is the MiB that the machines' notes hold for settings that no parameter stands for.
func (vm *VM) Unclaimed() int64 { return vm.unclaimed }
