//go:build e2e

package packages

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// inContext reads .dockerignore as Docker does: the last pattern that matches a
// file, or a folder above it, decides.
func inContext(t *testing.T) func(file string) bool {
	patterns := strings.Split(read(t, checkout, ".dockerignore"), "\n")
	return func(file string) bool {
		kept := true
		for _, line := range patterns {
			pattern, exception := strings.CutPrefix(line, "!")
			pattern, anyDepth := strings.CutPrefix(pattern, "**/")
			for name := file; name != "."; name = path.Dir(name) {
				subject := name
				if anyDepth {
					subject = path.Base(name)
				}
				if matches, _ := path.Match(pattern, subject); matches {
					kept = exception
				}
			}
		}
		return kept
	}
}

// buildImage carries out the Dockerfile without an engine, and returns its command. root stands for the image's /.
func buildImage(t *testing.T, root string) (command []string) {
	out := t.TempDir() + "/"
	build := shell{trackedFiles(t, inContext(t)), []string{"TARGETOS=" + runtime.GOOS, "TARGETARCH=" + runtime.GOARCH, "VERSION=" + version}}
	for line := range strings.Lines(read(t, checkout, "Dockerfile")) {
		switch instruction, rest, _ := strings.Cut(strings.ReplaceAll(line, "/out/", out), " "); instruction {
		case "RUN":
			build.run(t, "sh", "-c", rest)
		case "COPY":
			words := strings.Fields(rest)
			if from, to := words[len(words)-2], root+words[len(words)-1]; strings.HasPrefix(from, out) {
				check(t, os.MkdirAll(filepath.Dir(to), 0o700))
				build.run(t, "cp", "-R", from, to)
			}
		case "ENTRYPOINT", "CMD":
			var words []string
			check(t, json.Unmarshal([]byte(rest), &words))
			command = append(command, words...)
		}
	}
	return command
}

func TestE2ETheDockerfileAndTheComposeFile(t *testing.T) {
	root, project := t.TempDir(), shell{dir: trackedFiles(t, func(file string) bool { return strings.HasPrefix(file, "deploy/docker/") })}
	project.dir += "/deploy/docker"
	command := buildImage(t, root)
	var compose struct {
		Services map[string]struct {
			Command, Ports, Secrets, Volumes []string
			Environment                      map[string]string
		}
		Secrets map[string]struct{ File string }
	}
	check(t, yaml.Unmarshal([]byte(read(t, project.dir, "compose.yaml")), &compose))
	service := compose.Services["bloomery"]
	if len(service.Command) > 0 {
		command = append(command[:1], service.Command...)
	}
	if !slices.Equal(service.Ports, []string{"127.0.0.1:7420:7420", "127.0.0.1:7421:7421"}) {
		t.Errorf("the ports are published as %q", service.Ports)
	}

	in := install(t, root+command[0])
	here := strings.NewReplacer("=/", "="+root+"/", "=:7420", "="+in.grpc, "=:7421", "="+in.http)
	for _, word := range command[1:] {
		in.serve = append(in.serve, here.Replace(word))
	}
	for name, value := range service.Environment {
		in.serverEnv = append(in.serverEnv, name+"="+value)
	}
	_, advice, _ := strings.Cut(project.run(t, "./secrets.sh"), "\n")
	in.clientEnv = strings.Fields(project.run(t, "sh", "-c", advice+"env | grep -E '^BLOOMERY_(TOKEN|TLS_CA)='"))
	check(t, os.MkdirAll(root+"/run/secrets", 0o700))
	for _, name := range service.Secrets {
		project.run(t, "cp", compose.Secrets[name].File, root+"/run/secrets/"+name)
	}
	in.expectVersion(t)
	server := in.mainJob(t)

	_, volume, _ := strings.Cut(service.Volumes[0], ":")
	read(t, root, volume, "data/store.db")
	stranger := shell{env: append(in.clientEnv, "BLOOMERY_TOKEN=")}
	if _, err := stranger.try(in.binary, "list", "--addr", in.grpc); err == nil || !strings.Contains(err.Error(), "token") {
		t.Errorf("a caller without a token got: %v", err)
	}
	for line := range strings.Lines(server.Output()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("this line of the log is not JSON: %s", line)
		}
	}
}
