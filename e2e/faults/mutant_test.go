//go:build e2e && linux

package faults

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bloomery-dev/bloomery/e2e/faults/faultfs"
	"github.com/bloomery-dev/bloomery/e2e/faults/workload"
)

// mutant builds a server in which the one match of a pattern in a file is replaced.
func mutant(t *testing.T, file, pattern, replacement string) string {
	original, err := filepath.Abs(filepath.Join("../..", file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(original)
	target := regexp.MustCompile(pattern)
	if found := len(target.FindAll(source, -1)); found != 1 {
		t.Fatalf("%s has %d matches of %s, not one: %v", file, found, pattern, err)
	}
	dir := t.TempDir()
	changed, overlay, binary := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "bloomery")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {original: changed}})
	if err := errors.Join(err, os.WriteFile(overlay, replacements, 0o600),
		os.WriteFile(changed, target.ReplaceAll(source, []byte(replacement)), 0o600)); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("go", "build", "-overlay", overlay, "-o", binary, "../../cmd/bloomery").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return binary
}

func (r *rig) sawFalseAbsent() bool { return errors.Is(r.Verdict(), workload.ErrFalseAbsent) }

func (r *rig) demandFalseAbsent() {
	r.t.Helper()
	if !r.sawFalseAbsent() {
		r.t.Fatalf(`no false "absent" was noticed, and the verdict is %v; %s`, r.Verdict(), r.Summary())
	}
	first, _, _ := strings.Cut(r.Verdict().Error(), "\n")
	r.t.Log("noticed:", first)
}

func TestE2EClusterFaultsExposeAMissingReadIndexWait(t *testing.T) {
	c := startTrio(t, mutant(t, "internal/node/check.go", `n\.log\.Barrier\(.*\)`, "error(nil)"))
	c.torment(clusterFaults, 2*len(clusterFaults), c.sawFalseAbsent)
	c.demandFalseAbsent()
}

func TestE2EPowerCutsExposeAMissingFsync(t *testing.T) {
	r := newDiskRig(t, seeded(t), mutant(t, "internal/cluster/disklog/disklog.go", `return l, err\n`, "l.wal.SetUnsafeNoFsync()\n$0"))
	r.start(r.server)
	r.Start()
	for cuts := 0; cuts < 10 && !r.sawFalseAbsent(); cuts++ {
		r.await("some writes", r.progress(workload.Add, workload.Remove))
		r.disk.Inject(failAfter(50, faultfs.ErrPowerCut))
		r.await("the power cut", r.disk.Off)
		r.reboot(0)
		r.start(r.server)
		_ = r.Audit(r.server.Node) // It adds to the verdict.
	}
	r.demandFalseAbsent()
}
