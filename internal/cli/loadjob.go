package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/bloomery-dev/bloomery/client"
	"github.com/bloomery-dev/bloomery/filter"
	"github.com/bloomery-dev/bloomery/internal/export"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// loadJob is one run of import or rebuild.
type loadJob struct {
	*session
	source  *source
	flags   *loadFlags
	start   *pb.LoadStart
	rebuild bool

	// before is nil for a filter that does not exist yet.
	before *pb.FilterInfo
	// load is nil until the server has been asked to start.
	load *client.Load
}

func (j *loadJob) run(ctx context.Context) (*loadSummary, error) {
	var err error
	settings := j.start.GetSettings()
	if j.before, err = j.Get(ctx, j.start.GetFilter()); err == nil {
		settings = j.before.GetSettings()
	} else if !errors.Is(err, client.ErrNotFound) {
		return nil, err
	}
	j.source.keyType = wire.KeyType(settings.GetKeyType())

	summary, err := j.transfer(ctx)
	if j.load == nil {
		return nil, err
	}
	j.load.Close()
	if err != nil && j.load.Kind() == pb.LoadKind_LOAD_KIND_FIRST_LOAD && !j.start.GetDryRun() {
		warn("the first load of %s did not finish: it stays paused, and answers \"maybe\", until one does", j.start.GetFilter())
	}
	return summary, err
}

func (j *loadJob) transfer(ctx context.Context) (*loadSummary, error) {
	read, err := j.read(ctx)
	if err != nil {
		return nil, err
	}
	if want := uint64(j.flags.expectRows); j.flags.flags.Changed("expect-rows") && read.Rows != want {
		return nil, fmt.Errorf("the export has %s, not the %s of --expect-rows: no key was loaded", counted(read.Rows, "row"), number(want))
	}
	// Only a plain import has a use for an empty export.
	if read.Keys == 0 && (j.rebuild || j.before.GetKeys() == 0) {
		return nil, errNoKeys
	}
	if j.load == nil {
		if err := j.begin(ctx, func(error) {}); err != nil {
			return nil, err
		}
	}
	if !j.flags.asOf.IsZero() {
		read.AsOf, read.AsOfKnown = j.flags.asOf.Time, true
	}
	spinner := showWaiting("building the filter from " + counted(read.Keys, "key"))
	report, err := j.load.Finish(read.AsOf, read.AsOfKnown)
	spinner.stop()
	if err != nil {
		return nil, err
	}
	return j.summarize(ctx, read, report), nil
}

// read sends the keys of the export. The load begins only with the first good keys,
// so that a wrong flag, table or password creates and pauses nothing. A pipe's
// keys can sit in a buffer for long, and its load begins at once.
func (j *loadJob) read(ctx context.Context) (export.Summary, error) {
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if j.source.Piped() {
		if err := j.begin(ctx, stop); err != nil {
			return export.Summary{}, err
		}
	}
	var failure error
	read, err := j.source.read(reading, func(keys [][]byte) error {
		if j.load == nil {
			if n, err := (filter.Hasher{KeyType: j.source.keyType}).HashAll(keys, make([]uint64, len(keys))); err != nil {
				return export.KeyError{Index: n, Err: err}
			}
			if failure = j.begin(ctx, stop); failure != nil {
				return failure
			}
		}
		n, err := j.load.Add(keys)
		if errors.Is(err, client.ErrInvalidKey) && n < len(keys) {
			return export.KeyError{Index: n, Err: err}
		}
		failure = err
		return err
	})
	// The server's error is not the fault of a line of the source.
	switch {
	case failure != nil:
		return read, failure
	case reading.Err() != nil && ctx.Err() == nil:
		return read, context.Cause(reading)
	}
	return read, err
}

// begin starts the load, and calls ended when it is over.
func (j *loadJob) begin(ctx context.Context, ended func(error)) (err error) {
	begin := j.Import
	if j.rebuild {
		begin = j.Rebuild
	}
	if j.load, err = begin(ctx, j.start); err != nil {
		return err
	}
	go func() { ended(j.load.Wait()) }()
	if j.load.KeyType() != j.source.keyType {
		return fmt.Errorf("%s was just created with the key type %v: run the command again", j.start.GetFilter(), j.load.KeyType())
	}
	return nil
}
