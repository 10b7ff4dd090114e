package node

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bloomery-dev/bloomery/snapshot"
)

func (h *harness) backup() []byte {
	var archive bytes.Buffer
	h.must(h.Backup(ctx, &archive))
	return archive.Bytes()
}

func TestARestoredBackupIsWholeAndPaused(t *testing.T) {
	h, names, members := stocked(t)
	archive, taken := h.backup(), time.Now()
	restored := harnessIn(t, filepath.Join(t.TempDir(), "new"))
	revived, err := Restore(restored.settings, bytes.NewReader(archive))
	if err != nil || revived.Filters != len(names) || taken.Sub(revived.Taken).Abs() > time.Minute {
		t.Fatalf("got %+v, %v", revived, err)
	}
	restored.open()
	defer restored.crash()
	for _, name := range names {
		restored.paused(name, "restored from a backup")
		_, err := restored.Resume(ctx, name)
		restored.must(err)
		restored.holds(name, members...)
	}
	if restored.digest() != h.digest() {
		t.Error("the restored filters differ")
	}
	if _, err := Restore(h.settings, bytes.NewReader(archive)); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("restoring over data gave %v", err)
	}
}

func TestADamagedBackupRestoresNothing(t *testing.T) {
	h, _, _ := stocked(t)
	archive, config := h.backup(), harnessIn(t, t.TempDir()).settings
	random := rand.New(rand.NewPCG(seed(), 0))
	for round := range 30 {
		damaged, at := bytes.Clone(archive), random.IntN(len(archive)>>random.IntN(12))
		switch round % 3 {
		case 0:
			damaged = damaged[:at]
		case 1:
			damaged[at] ^= 1 << random.IntN(8)
		default:
			damaged = append(damaged, 0)
		}
		_, err := Restore(config, bytes.NewReader(damaged))
		if left, _ := os.ReadDir(config.Dir); !errors.Is(err, snapshot.ErrBadArchive) || len(left) > 0 {
			t.Fatalf("round %d, at %d: got %v, and %d files are left", round, at, err, len(left))
		}
	}
}

func TestABackupThatMeetsDamageWorksTheNextTime(t *testing.T) {
	h := loaded(t, standard)
	h.add("f", "journalled")
	hash := h.hashOf("f", "journalled")
	h.snapshotAll()
	h.shutDown()
	h.damage(func(f folder) { f.flipHash(storeName, hash) })
	h.open()
	if err := h.Backup(ctx, new(bytes.Buffer)); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("the first backup gave %v", err)
	}
	h.backup()
	h.holds("f", "journalled")
}
