package install_test

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// expectToLabelACluster runs the main job with the binary given.
func expectToLabelACluster(t *testing.T, binary string) {
	t.Helper()
	t.Setenv("SPOKEWATCH_BINARY", binary)
	scene := hub.NewScene(t)
	scene.Agent()
	spoke := scene.Simulate(fixture.SingleZone(fixture.ZoneA).Blocked("AdminAckRequired", "Acknowledge."))
	scene.Add("one", spoke.Kubeconfig()).Expect(testbed.Labels{
		"state": "current", "hive": "true", "pinned-zone": fixture.ZoneA, "etcd-scaling-strategy": "HAScalingStrategy",
	})
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// copySource copies the admitted entries of the repository's top level to a new folder. It reads
// the working tree and not a commit, so that a change is tested before it is committed.
func copySource(t *testing.T, admit func(name string) bool) string {
	t.Helper()
	dir := t.TempDir()
	entries, err := os.ReadDir(program.InRepo())
	must(t, err)
	ignored := append(strings.Fields(read(t, program.InRepo(".gitignore"))), "/.git/")
	for _, entry := range entries {
		switch name := entry.Name(); {
		case slices.Contains(ignored, "/"+name+"/") || !admit(name):
		case entry.IsDir():
			must(t, os.CopyFS(filepath.Join(dir, name), os.DirFS(program.InRepo(name))))
		default:
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(read(t, program.InRepo(name))), 0o600))
		}
	}
	return dir
}

func TestDist(t *testing.T) {
	const version, image = "v1.2.3", "registry.example.com:5000/team/spokewatch:v1.2.3"
	dist, unpacked := t.TempDir(), t.TempDir()
	// Without -trimpath, the build can reuse what is already compiled.
	shell(t, program.InRepo(), fmt.Sprintf("make dist DIST=%q VERSION=%s IMAGE=%s PLATFORMS=%s/%s DIST_BUILD_FLAGS=", dist, version, image, runtime.GOOS, runtime.GOARCH), "MAKEFLAGS=")
	archive := fmt.Sprintf("spokewatch_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)

	var sums string
	for _, name := range []string{archive, "install.yaml"} {
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, filepath.Join(dist, name)))), name)
	}
	if diff := cmp.Diff(sums, read(t, filepath.Join(dist, "checksums.txt"))); diff != "" {
		t.Errorf("checksums (-want +got):\n%s", diff)
	}
	applied := kubectl(t, hub.ControlPlane, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors", "-f", filepath.Join(dist, "install.yaml"), "-o", "jsonpath={..containers[*].image}")
	if applied != image+" "+image+" "+image {
		t.Errorf("install.yaml runs %q, want %q for the agent, the watchdog and the enroller", applied, image)
	}

	shell(t, unpacked, fmt.Sprintf("tar -xzf %q", filepath.Join(dist, archive)))
	if read(t, filepath.Join(unpacked, "LICENSE")) != read(t, program.InRepo("LICENSE")) {
		t.Error("the archive has another LICENSE")
	}
	for script, want := range map[string]string{
		"./spokewatch version":               "spokewatch " + version + " ",
		"./kubectl-spokewatch --help":        "kubectl spokewatch [command]",
		"./kubectl_complete-spokewatch stat": "status\t",
	} {
		if got := shell(t, unpacked, script); !strings.Contains(got, want) {
			t.Errorf("%s printed %q, want %q", script, got, want)
		}
	}
	expectToLabelACluster(t, filepath.Join(unpacked, "spokewatch"))
}

func buildSettings(t *testing.T, binary string) []debug.BuildSetting {
	t.Helper()
	info, err := buildinfo.ReadFile(binary)
	must(t, err)
	return slices.DeleteFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == "-ldflags" || strings.HasPrefix(s.Key, "vcs") })
}

func TestGoInstallOutsideTheCheckout(t *testing.T) {
	wait.Slow(t, "compiles the program in another folder")
	source, bin := copySource(t, func(string) bool { return true }), t.TempDir()
	shell(t, source, "go install ./cmd/spokewatch", "GOBIN="+bin, "CGO_ENABLED=0", "GOWORK=off")
	// `go install ...@version` refuses a module with either.
	if directive := regexp.MustCompile(`(?m)^(replace|exclude)\b`).FindString(read(t, filepath.Join(source, "go.mod"))); directive != "" {
		t.Errorf("go.mod has a %s directive", directive)
	}
	must(t, os.RemoveAll(source))
	// Stripping the binary and naming its version are all that `make build` may add.
	if diff := cmp.Diff(buildSettings(t, program.InRepo("bin", "spokewatch")), buildSettings(t, filepath.Join(bin, "spokewatch"))); diff != "" {
		t.Errorf("the builds differ (-make build +go install):\n%s", diff)
	}
	expectToLabelACluster(t, filepath.Join(bin, "spokewatch"))
}

// dockerContext understands only a list of top-level exceptions to "*", and fails on anything else.
func dockerContext(t *testing.T) string {
	t.Helper()
	patterns := strings.Fields(read(t, program.InRepo(".dockerignore")))
	if patterns[0] != "*" || slices.ContainsFunc(patterns[1:], func(p string) bool { return p[0] != '!' || strings.ContainsAny(p, "*?/[") }) {
		t.Fatalf("this test cannot follow .dockerignore: %q", patterns)
	}
	return copySource(t, func(name string) bool { return slices.Contains(patterns, "!"+name) })
}

// The image starts from scratch, so it has no loader and no C library.
func TestTheDockerfilesBuildGivesAStaticBinary(t *testing.T) {
	wait.Slow(t, "compiles the program in another folder")
	build := regexp.MustCompile(`(?m)^RUN (.*go build .*-o )/out/(spokewatch .*)$`).FindStringSubmatch(read(t, program.InRepo("Dockerfile")))
	if build == nil {
		t.Fatal("the Dockerfile has no RUN line that builds /out/spokewatch")
	}
	out := t.TempDir()
	// The builder image has a C compiler, so cgo is on unless the command turns it off.
	shell(t, dockerContext(t), build[1]+`"$OUT"/`+build[2], "OUT="+out, "VERSION=v9.9.9", "TARGETOS=linux", "TARGETARCH="+runtime.GOARCH, "CGO_ENABLED=1", "GOWORK=off")
	binary, err := elf.Open(filepath.Join(out, "spokewatch"))
	must(t, err)
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		t.Error("the binary is linked dynamically")
	}
	if runtime.GOOS == "linux" {
		if got := shell(t, out, "./spokewatch version"); !strings.Contains(got, "v9.9.9") {
			t.Errorf("the version is %q, want the build argument", got)
		}
	}
}
