// Command image packs built spokewatch binaries into a multi-platform OCI image, with no container
// engine. `make image` runs it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func main() {
	version := flag.String("version", "devel", "the version to label the image with")
	license := flag.String("license", "LICENSE", "the licence file to include")
	folder := flag.String("layout", "image", "the folder to write the image to, as an OCI layout")
	target := flag.String("push", "", "the reference to push the image to, if any")
	flag.Parse()
	if err := run(flag.Args(), *version, *license, *folder, *target); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(binaries []string, version, license, folder, target string) error {
	if len(binaries) == 0 {
		return errors.New("no binary was given: name one for each platform")
	}
	index, err := newIndex(binaries, version, license)
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if err := save(index, folder); err != nil {
		return fmt.Errorf("writing %s: %w", folder, err)
	}
	fmt.Printf("Wrote %s to %s\n", digest, folder)
	if target == "" {
		return nil
	}
	if err := push(index, target); err != nil {
		return fmt.Errorf("pushing to %s: %w", target, err)
	}
	fmt.Printf("Pushed %s@%s\n", target, digest)
	return nil
}

// save makes the index the layout's one entry, which is how skopeo and crane expect a multi-platform image.
func save(index v1.ImageIndex, folder string) error {
	path, err := layout.Write(folder, empty.Index)
	if err != nil {
		return err
	}
	return path.AppendIndex(index)
}

// push demands a registry and a tag, so that a slip cannot publish to Docker Hub or as "latest".
func push(index v1.ImageIndex, target string) error {
	tag, err := name.NewTag(target, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("want REGISTRY/REPOSITORY:TAG: %w", err)
	}
	return remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain))
}
