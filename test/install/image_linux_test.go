package install_test

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

var imageDigest = regexp.MustCompile(`sha256:[0-9a-f]{64}`)

// registry is a registry on loopback, with crane as its server and its client.
type registry struct {
	address, crane string
	// env keeps the developer's own registry logins out of the test.
	env []string
}

func startRegistry(t *testing.T) registry {
	t.Helper()
	crane, err := program.Tool("crane")
	must(t, err)
	address, err := program.FreeAddress()
	must(t, err)
	server, err := program.Start(crane, []string{"registry", "serve", "--address", address})
	must(t, err)
	t.Cleanup(server.Kill)
	wait.Eventually(t, func() error {
		_, err := testbed.Fetch("http://" + address + "/v2/")
		return err
	})
	logins := t.TempDir()
	must(t, os.WriteFile(filepath.Join(logins, "config.json"), []byte("{}"), 0o600))
	return registry{address, crane, []string{"DOCKER_CONFIG=" + logins}}
}

func (r registry) run(t *testing.T, dir, arguments string) string {
	t.Helper()
	return strings.TrimSpace(shell(t, dir, fmt.Sprintf("%q %s", r.crane, arguments), r.env...))
}

type imageConfig struct {
	Architecture string
	Config       struct {
		User       string
		Entrypoint []string
		Labels     map[string]string
	}
}

// pull unpacks one architecture's image into a new folder.
func (r registry) pull(t *testing.T, image, architecture string) (root string, config imageConfig) {
	t.Helper()
	root = t.TempDir()
	must(t, os.Chmod(root, 0o755))
	r.run(t, root, fmt.Sprintf("export --platform linux/%s %s - | tar -xpf -", architecture, image))
	must(t, json.Unmarshal([]byte(r.run(t, root, fmt.Sprintf("config --platform linux/%s %s", architecture, image))), &config))
	return root, config
}

// contained runs the image's entry point as the image's user, with only the image's files in sight.
func contained(t *testing.T, root string, config imageConfig, args ...string) *exec.Cmd {
	t.Helper()
	var user, group int
	if _, err := fmt.Sscanf(config.Config.User, "%d:%d", &user, &group); err != nil || user == 0 {
		t.Fatalf("the image's user is %q, want the number of one that is not root", config.Config.User)
	}
	cmd := exec.CommandContext(wait.Context(t), config.Config.Entrypoint[0], args...)
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Credential: &syscall.Credential{Uid: uint32(user), Gid: uint32(group)}}
	if os.Geteuid() != 0 {
		// Only root may change user, so anyone else gets a user namespace, as with a rootless engine.
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: group, HostID: os.Getegid(), Size: 1}}
	}
	return cmd
}

func TestThePulledImageLabelsAClusterAsItsOwnUser(t *testing.T) {
	wait.Slow(t, "builds the image")
	registry := startRegistry(t)
	image := registry.address + "/team/spokewatch:v1.2.3"
	// With one platform and without -trimpath, the build can reuse what is already compiled.
	printed := shell(t, program.InRepo(), fmt.Sprintf("make image DIST=%q VERSION=v1.2.3 IMAGE=%s IMAGE_ARCHITECTURES=%s DIST_BUILD_FLAGS=", t.TempDir(), image, runtime.GOARCH),
		append(registry.env, "MAKEFLAGS=")...)
	if pushed := registry.run(t, "", "digest "+image); pushed != imageDigest.FindString(printed) {
		t.Errorf("the registry has %s, but make printed:\n%s", pushed, printed)
	}

	root, config := registry.pull(t, image, runtime.GOARCH)
	roots := read(t, filepath.Join(root, "etc/ssl/certs/ca-certificates.crt"))
	if count := strings.Count(roots, "BEGIN CERTIFICATE"); count < 100 || !x509.NewCertPool().AppendCertsFromPEM([]byte(roots)) {
		t.Errorf("the image has %d CA roots, want a whole trust store", count)
	}
	dockerfile := read(t, program.InRepo("Dockerfile"))
	if want := fmt.Sprintf("USER %s\nENTRYPOINT %q\n", config.Config.User, config.Config.Entrypoint); !strings.Contains(dockerfile, want) {
		t.Errorf("the Dockerfile differs from the image, which has:\n%s", want)
	}
	if version, err := contained(t, root, config, "version").CombinedOutput(); err != nil || !strings.Contains(string(version), "v1.2.3") {
		t.Fatalf("the image's version is %q (%v), want v1.2.3", version, err)
	}

	scene := hub.NewScene(t)
	must(t, os.WriteFile(filepath.Join(root, "kubeconfig"), []byte(read(t, hub.AgentKubeconfig)), 0o644))
	must(t, os.Chmod(filepath.Join(root, "kubeconfig"), 0o644))
	agent := contained(t, root, config, "hub", "--kubeconfig=/kubeconfig", "--namespace", scene.Namespace, "--metrics-bind-address=0", "--health-probe-bind-address=0")
	agent.Stdout, agent.Stderr = t.Output(), t.Output()
	must(t, agent.Start())
	defer func() {
		must(t, agent.Process.Signal(syscall.SIGTERM))
		must(t, agent.Wait())
	}()
	spoke := scene.Simulate(fixture.SingleZone(fixture.ZoneA).Blocked("AdminAckRequired", "Acknowledge."))
	scene.Add("one", spoke.Kubeconfig()).Expect(testbed.Labels{"state": "current", "hive": "true", "pinned-zone": fixture.ZoneA})
	if status := read(t, fmt.Sprintf("/proc/%d/status", agent.Process.Pid)); strings.Contains(status, "\nUid:\t0\t") {
		t.Errorf("the agent runs as root:\n%s", status)
	}
}

// Cross-compiling the agent takes minutes, so this packs a program that does nothing.
func TestTheImageTool(t *testing.T) {
	wait.Slow(t, "builds images")
	tool, err := program.Tool("image")
	must(t, err)
	registry, dir := startRegistry(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\nfunc main() {}\n"), 0o600))
	shell(t, dir, "for arch in amd64 arm64; do GOARCH=$arch go build -o $arch main.go; done; echo text >LICENSE", "CGO_ENABLED=0")
	pack := func(arguments string) string {
		return shell(t, dir, fmt.Sprintf("%q %s || echo refused", tool, arguments), registry.env...)
	}
	image := registry.address + "/spokewatch:v1"
	digest := imageDigest.FindString(pack("-version v1 -push " + image + " amd64 arm64"))

	t.Run("each architecture gets its own binary", func(t *testing.T) {
		for _, architecture := range []string{"amd64", "arm64"} {
			root, config := registry.pull(t, image, architecture)
			if config.Architecture != architecture || read(t, filepath.Join(root, "spokewatch")) != read(t, filepath.Join(dir, architecture)) {
				t.Errorf("the image for %s is for %s, or holds another binary", architecture, config.Architecture)
			}
			if version := config.Config.Labels["org.opencontainers.image.version"]; version != "v1" {
				t.Errorf("the version label is %q, want v1", version)
			}
		}
	})
	t.Run("the same content gives the same digest", func(t *testing.T) {
		shell(t, dir, "mkdir copy; cp amd64 arm64 LICENSE copy; chmod 700 copy/*; touch -t 200101010000 copy/*")
		if again := pack("-version v1 -license copy/LICENSE copy/amd64 copy/arm64"); digest == "" || !strings.Contains(again, digest) {
			t.Errorf("the digest was %q, and then: %s", digest, again)
		}
	})
	t.Run("the folder holds the image that was pushed", func(t *testing.T) {
		if copied := registry.run(t, dir, "push image "+image+"-copy"); !strings.HasSuffix(copied, digest) {
			t.Errorf("want %s, got: %s", digest, copied)
		}
	})
	t.Run("bad input is refused", func(t *testing.T) {
		for arguments, want := range map[string]string{
			"":        "no binary was given",
			"LICENSE": "LICENSE: unrecognized file format",
			"-push " + registry.address + "/untagged amd64": "want REGISTRY/REPOSITORY:TAG",
		} {
			if got := pack(arguments); !strings.Contains(got, want) || !strings.HasSuffix(got, "refused\n") {
				t.Errorf("image %s printed %q, want a refusal with %q", arguments, got, want)
			}
		}
	})
}
