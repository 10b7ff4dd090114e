package catalog

import pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"

// loadsKept is how many plain imports a filter remembers, and how many other loads.
const loadsKept = 5

// remember puts a report at the head of the filter's history.
func (f *Filter) remember(report *pb.LoadReport) {
	loads, kept := []*pb.LoadReport{}, map[bool]int{}
	for _, load := range append([]*pb.LoadReport{report}, f.loads...) {
		plain := load.GetKind() == pb.LoadKind_LOAD_KIND_IMPORT
		if kept[plain]++; load != nil && kept[plain] <= loadsKept {
			loads = append(loads, load)
		}
	}
	f.loads = loads
}
