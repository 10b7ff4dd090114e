package node

import (
	"context"
	"fmt"

	"github.com/bloomery-dev/bloomery/internal/catalog"
	"github.com/bloomery-dev/bloomery/internal/generation"
	"github.com/bloomery-dev/bloomery/internal/guard"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// importHashes is the size of an import's entries.
const importHashes = 64 << 10

// plainImport spools every hash before it adds any, so that a source that fails adds nothing.
type plainImport struct {
	*load
	spool *generation.Spool
}

func (l *load) newImport() sink { return plainImport{l, generation.NewSpool(l.config.Dir)} }

func (p plainImport) Add(hashes []uint64) error { return p.spool.Add(hashes) }

func (p plainImport) close() { p.spool.Close() }

func (p plainImport) finish(ctx context.Context, _ *pb.LoadFinish, date guard.Date) error {
	status := p.catalog.Status(p.filter)
	if status.AwaitingLoad && !p.start.GetForce() {
		if err := date.CoversPause(status.PausedSince); err != nil {
			return err
		}
	}
	p.report.After = status.Stats.Size()
	if p.start.GetDryRun() || p.report.GetKeysRead() == 0 {
		return nil
	}
	if err := p.addAll(ctx); err != nil {
		return err
	}
	p.report.After = p.catalog.Status(p.filter).Stats.Size()
	_, err := p.propose(ctx, &storage.Command{FilterId: p.filter.ID(), Change: &storage.Command_Imported{Imported: &storage.Imported{Report: p.stamp()}}})
	return err
}

func addOf(f *catalog.Filter, hashes []uint64) *storage.Command {
	return &storage.Command{Writes: []*storage.Write{{FilterId: f.ID(), Hashes: hashes}}}
}

func (p plainImport) addAll(ctx context.Context) error {
	var added uint64
	var batch []uint64
	flush := func() error {
		results, err := p.proposeWrites(ctx, addOf(p.filter, batch))
		if err == nil {
			err = results[0].Err
		}
		if err != nil {
			return fmt.Errorf("after %d of %d keys: %w; run the import again", added, p.report.GetKeysRead(), err)
		}
		added, batch = added+uint64(len(batch)), batch[:0]
		return nil
	}
	err := p.spool.Scan(func(hashes []uint64) error {
		if batch = append(batch, hashes...); len(batch) < importHashes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	return err
}
