package k

type point struct{ x, y int32 }

func (p *point) move(by int32) { p.x += by }

//xlacall:kernel (n)->()
func walk(steps []int32) int32 {
	var p point
	for _, step := range steps {
		p.move(step)
	}
	return p.x
}
