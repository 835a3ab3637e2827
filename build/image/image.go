package main

import (
	"archive/tar"
	"bytes"
	"debug/buildinfo"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// epoch stands for every time in the image, so that the same inputs give the same digest.
var epoch = time.Unix(0, 0).UTC()

func newIndex(binaries []string, version, licensePath string) (v1.ImageIndex, error) {
	license, err := os.ReadFile(licensePath)
	if err != nil {
		return nil, err
	}
	var index v1.ImageIndex = empty.Index
	for _, path := range binaries {
		binary, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		platform, err := platformOf(binary)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		image, err := newImage(platform, version, binary, license)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	return index, nil
}

// platformOf asks the binary itself, so an image cannot claim another platform than the one it runs on.
func platformOf(binary []byte) (v1.Platform, error) {
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return v1.Platform{}, err
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"] != "linux" || settings["CGO_ENABLED"] != "0" {
		return v1.Platform{}, fmt.Errorf("built with GOOS=%s CGO_ENABLED=%s, but the image needs a static Linux binary", settings["GOOS"], settings["CGO_ENABLED"])
	}
	return v1.Platform{OS: "linux", Architecture: settings["GOARCH"]}, nil
}

// newImage gives the same files, user and entry point as the Dockerfile.
func newImage(platform v1.Platform, version string, binary, license []byte) (v1.Image, error) {
	layer, err := newLayer([]file{
		{"etc/", 0o755, nil},
		{"etc/ssl/", 0o755, nil},
		{"etc/ssl/certs/", 0o755, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, certificateRoots()},
		{"licenses/", 0o755, nil},
		{"licenses/LICENSE", 0o644, license},
		{"spokewatch", 0o755, binary},
	})
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Created: v1.Time{Time: epoch},
		RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			// The user is a number, or the kubelet could not tell that it is not root.
			User:       "65532:65532",
			Entrypoint: []string{"/spokewatch"},
			Labels: map[string]string{
				"org.opencontainers.image.title":    "spokewatch",
				"org.opencontainers.image.version":  version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: epoch}, CreatedBy: "make image"}})
}

// certificateRoots is Mozilla's trust store at the version in go.mod, and not the build machine's.
// A root that is trusted only up to a date is left out, since a PEM file cannot carry that limit.
func certificateRoots() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

// file is owned by root. It is a folder if its name ends in a slash.
type file struct {
	name    string
	mode    int64
	content []byte
}

func newLayer(files []file) (v1.Layer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, f := range files {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: f.name, Mode: f.mode, Size: int64(len(f.content)), ModTime: epoch}
		if strings.HasSuffix(f.name, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(f.content); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
