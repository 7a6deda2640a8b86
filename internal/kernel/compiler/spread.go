package compiler

import "github.com/xlacall/xlacall/internal/kernel/compiler/spread"

// spread leaves out launches: Go would not have run the iterations after a fault, and a launch's slices show that.
func (u *unit) spread() error {
	for i, e := range u.Entries {
		f := &u.functions[i]
		if f.Launch {
			continue
		}
		for _, r := range spread.Entry(e) {
			switch f.Spreads = f.Spreads || r.Reason == ""; {
			case !r.Pos.IsValid():
			case r.Reason == "":
				u.say(r.Pos, "%s: this loop runs on all cores if the members are few and large", title(f))
			default:
				u.say(r.Pos, "%s: this loop stays on one core: %s", title(f), r.Reason)
			}
		}
	}
	return nil
}
