//go:build e2e && linux

package deploy

import (
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/bloomery-dev/bloomery/internal/server/servertest"
)

// kubelet runs the manifests' containers as processes. Each pod has a loopback
// address of its own, so the ports stay as they are.
type kubelet struct {
	manifests
	t      *testing.T
	binary string
	// secrets is by the Secret's name, a slash and the key.
	secrets map[string]string
}

func (k kubelet) podName(pod int) string { return fmt.Sprintf("%s-%d", k.nodes.Name, pod) }

func (k kubelet) address(pod int, port int32) string { return fmt.Sprintf("%s:%d", podIP(pod), port) }

func podIP(pod int) string {
	return fmt.Sprintf("127.%d.%d.%d", 1+os.Getpid()>>8%250, os.Getpid()&0xff, 1+pod)
}

var loopbackPort = regexp.MustCompile(`(^|[=,])127(\.\d+){3}:\d+`)

// process prepares a container, with names and addresses made local.
func (k kubelet) process(pod int, container corev1.Container) *servertest.Process {
	k.t.Helper()
	var env []string
	replacements := []string{"=:", "=" + podIP(pod) + ":"}
	for other := range int(*k.nodes.Spec.Replicas) {
		replacements = append(replacements, k.podName(other)+"."+k.peers.Name, podIP(other))
	}
	for _, mount := range container.VolumeMounts {
		if slices.ContainsFunc(k.nodes.Spec.VolumeClaimTemplates, func(claim corev1.PersistentVolumeClaim) bool { return claim.Name == mount.Name }) {
			replacements = append(replacements, mount.MountPath, k.t.TempDir())
		}
	}
	for _, variable := range container.Env {
		value := k.valueOf(pod, variable)
		env, replacements = append(env, variable.Name+"="+value), append(replacements, "$("+variable.Name+")", value)
	}
	command := []string{k.binary}
	for _, arg := range container.Args {
		arg = strings.NewReplacer(replacements...).Replace(arg)
		if strings.Contains(loopbackPort.ReplaceAllString(arg, ""), ":") || strings.Contains(arg, "=/") && !strings.Contains(arg, "="+os.TempDir()) {
			k.t.Fatalf("%q has an address that is no pod's, or a path that is on no volume", arg)
		}
		command = append(command, arg)
	}
	process := servertest.NewProcess(k.t, command...)
	process.Env = env
	return process
}

func (k kubelet) valueOf(pod int, variable corev1.EnvVar) string {
	switch from := variable.ValueFrom; {
	case from == nil:
		return variable.Value
	case from.SecretKeyRef != nil:
		if value, ok := k.secrets[from.SecretKeyRef.Name+"/"+from.SecretKeyRef.Key]; ok {
			return value
		}
	case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.name":
		return k.podName(pod)
	}
	k.t.Fatalf("there is no value for %v", variable)
	return ""
}

func accepts(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	return err == nil && conn.Close() == nil
}

func (k kubelet) passes(pod int, probe *corev1.Probe) bool {
	if probe.TCPSocket != nil {
		return accepts(k.address(pod, k.serverPort(k.t, probe.TCPSocket.Port)))
	}
	conn, err := grpc.NewClient(k.address(pod, probe.GRPC.Port), grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		k.t.Fatal(err)
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(k.t.Context(), time.Second)
	defer cancel()
	request := new(healthpb.HealthCheckRequest)
	if probe.GRPC.Service != nil {
		request.Service = *probe.GRPC.Service
	}
	response, _ := healthpb.NewHealthClient(conn).Check(ctx, request)
	return response.GetStatus() == healthpb.HealthCheckResponse_SERVING
}

func (k kubelet) await(pod int, probe *corev1.Probe) {
	k.t.Helper()
	for start := time.Now(); !k.passes(pod, probe); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			k.t.Fatalf("%s fails its probe", k.podName(pod))
		}
	}
}

func TestE2EKubernetesCommandsAndProbes(t *testing.T) {
	k := kubelet{manifests: readManifests(t), t: t, binary: servertest.Binary(t), secrets: map[string]string{"bloomery-rebuild/password": "unused"}}
	live, ready := k.server().LivenessProbe, k.server().ReadinessProbe
	var pods []*servertest.Process
	for pod := range int(*k.nodes.Spec.Replicas) {
		pods = append(pods, k.process(pod, k.server()))
		pods[pod].Start()
		if k.await(pod, live); pod == 0 && k.passes(pod, ready) {
			t.Error("the first pod is ready before there is a cluster")
		}
	}
	for pod := range pods {
		k.await(pod, ready)
		for _, port := range slices.Concat(k.service.Spec.Ports, k.peers.Spec.Ports) {
			if !accepts(k.address(pod, k.serverPort(t, port.TargetPort))) {
				t.Errorf("%s does not listen on its %s port", k.podName(pod), port.Name)
			}
		}
	}

	runJob := func(source string) int {
		k.secrets["bloomery-rebuild/source"] = source
		job := k.process(len(pods), k.job().Spec.Containers[0])
		job.Start()
		return job.Wait()
	}
	evict := func(pod int) {
		if pods[pod].Signal(syscall.SIGTERM); pods[pod].Wait() != 0 {
			t.Errorf("%s ended with status %d", k.podName(pod), pods[pod].Wait())
		}
	}
	evict(0)
	rebuildsNightly(t, k.address(2, ready.GRPC.Port), runJob)

	evict(1)
	time.Sleep(2 * time.Second) // The last node gives up on its leader.
	if !k.passes(2, live) || !k.passes(2, ready) {
		t.Error("a node without a majority fails a probe")
	}
	pods[0].Start()
	k.await(0, live)
	k.await(0, ready)
}
