//go:build e2e

package packages

import (
	"os"
	"path/filepath"
	"testing"
)

func TestE2EGoInstallAndAnotherModule(t *testing.T) {
	const module = "github.com/bloomery-dev/bloomery"
	bin := t.TempDir()
	source := shell{trackedFiles(t, func(string) bool { return true }), []string{"GOBIN=" + bin}}
	source.run(t, "go", "install", "./cmd/bloomery")
	in := install(t, filepath.Join(bin, "bloomery"), "serve")
	in.mainJob(t)

	consumer := shell{dir: t.TempDir()}
	check(t, os.CopyFS(consumer.dir, os.DirFS("testdata/consumer")))
	// With the sums that the checkout has verified, the modules need only be in the cache.
	check(t, os.WriteFile(filepath.Join(consumer.dir, "go.sum"), []byte(read(t, source.dir, "go.sum")), 0o600))
	consumer.run(t, "go", "mod", "init", "example.com/consumer")
	consumer.run(t, "go", "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+source.dir)
	if got := consumer.run(t, "go", "run", "-mod=mod", ".", in.grpc, "1", "1001"); got != "1 true <nil>\n1001 false <nil>\n" {
		t.Errorf("the other module printed %q", got)
	}
}
