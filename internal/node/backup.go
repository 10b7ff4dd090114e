package node

import (
	"context"
	"io"

	"github.com/bloomery-dev/bloomery/internal/catalog"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// Backup writes an archive that holds every write acknowledged before the call.
func (n *Node) Backup(ctx context.Context, w io.Writer) error {
	if !n.serving.Load() {
		return errNotServing
	}
	if err := n.log.Sync(ctx); err != nil {
		return err
	}
	return machine{n}.writeArchive(w, func(manifest *storage.Manifest) error {
		missing := catalog.MissingIn(manifest)
		if len(missing) == 0 {
			return nil
		}
		if held, _ := n.log.Elsewhere(ctx, missing...); held {
			return wire.Errorf(pb.Reason_REASON_UNAVAILABLE, "this node lacks a filter that another holds: take the backup through that one")
		}
		n.config.Logger.Warn("the backup has only the settings and journals of the filters whose bits are lost", "filters", len(missing))
		return nil
	})
}
