package catalog

import (
	"strconv"
	"testing"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

func TestTheFilterPastTheLimitIsRefused(t *testing.T) {
	c := newCatalog(t)()
	c.MemoryLimit = 1 << 30
	defer c.Close()
	settings := &pb.Settings{Capacity: 1, ErrorRate: new(0.01)}
	for i := range MaxFilters + 1 {
		err := c.Apply(&storage.Command{FilterId: uint64(i), Change: &storage.Command_Create{Create: &storage.Create{
			Name: strconv.Itoa(i), Settings: settings,
		}}}).Err
		if (err != nil) != (i == MaxFilters) || err != nil && wire.ReasonOf(err) != pb.Reason_REASON_TOO_MANY_FILTERS {
			t.Fatalf("filter %d: %v", i+1, err)
		}
	}
	if c.Len() != MaxFilters {
		t.Errorf("there are %d filters", c.Len())
	}
}
