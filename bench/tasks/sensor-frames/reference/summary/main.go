package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"sort"
)

type totals struct {
	count    int
	min, max int64
	last     reading
}

func (t *totals) add(r reading) {
	if t.count == 0 || r.value < t.min {
		t.min = r.value
	}
	if t.count == 0 || r.value > t.max {
		t.max = r.value
	}
	if r.time >= t.last.time {
		t.last = r
	}
	t.count++
}

func units(thousandths int64) float64 { return float64(thousandths) / 1000 }

func main() {
	data, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	sensors, names, skipped := map[string]*totals{}, []string{}, 0
	for len(data) > 0 {
		r, size := decode(data)
		if size == 0 {
			data, skipped = data[1:], skipped+1
			continue
		}
		if sensors[r.sensor] == nil {
			sensors[r.sensor], names = &totals{}, append(names, r.sensor)
		}
		sensors[r.sensor].add(r)
		data = data[size:]
	}
	sort.Strings(names)
	for _, name := range names {
		t := sensors[name]
		fmt.Printf("%s count=%d min=%.3f max=%.3f last=%.3f\n", name, t.count, units(t.min), units(t.max), units(t.last.value))
	}
	fmt.Printf("skipped=%d\n", skipped)
}
