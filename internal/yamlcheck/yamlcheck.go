// Package yamlcheck refuses YAML that is small as text and huge once it is read.
//
// The Kubernetes libraries turn YAML into JSON, which writes out every alias in full. Their own
// guard counts values but not bytes, so one long string with many aliases passes it.
package yamlcheck

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

const (
	// maxBytes bounds the file. A kubeconfig or an install-config is about 10 KB, or 300 KB with a
	// whole system's trust bundle in it.
	maxBytes = 512 << 10

	// These bound the document with each alias replaced by what it stands for.
	maxExpandedBytes = 2 << 20
	maxValues        = 50_000
	maxDepth         = 100
)

var (
	linePattern = regexp.MustCompile(`^yaml: (line \d+):`)
	// The parser itself copies the prefix that such a directive defines into every value that uses it.
	tagDirectivePattern = regexp.MustCompile(`%TAG[ \t]+!`)
)

// Check returns an error unless the first document in data is valid YAML within the limits. The error
// is a predicate, such as "is not valid YAML", for the caller to give a subject. It quotes nothing,
// since the file may hold credentials.
func Check(data []byte) error {
	if len(data) > maxBytes {
		return fmt.Errorf("is larger than the limit of %d KiB", maxBytes>>10)
	}
	// The parser takes 150 bytes for each value, and each needs punctuation, so that is counted first.
	marks := 0
	for _, mark := range []byte(",:-?[{") {
		marks += bytes.Count(data, []byte{mark})
	}
	if marks > maxValues {
		return fmt.Errorf("has more than the limit of %d commas, colons, dashes and brackets", maxValues)
	}
	// Without its zero bytes, a directive in UTF-16 reads the same as one in UTF-8.
	if tagDirectivePattern.Match(bytes.ReplaceAll(data, []byte{0}, nil)) {
		return errors.New("has a %TAG directive, which is not supported")
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		if match := linePattern.FindStringSubmatch(err.Error()); match != nil {
			return fmt.Errorf("is not valid YAML near %s", match[1])
		}
		return errors.New("is not valid YAML")
	}
	return new(expansion).add(&document, 0)
}

// expansion measures a document without building it. It stops at the first limit, which bounds its own work.
type expansion struct{ bytes, values int }

func (e *expansion) add(node *yaml.Node, depth int) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	e.bytes += len(node.Value) + len(node.Tag)
	e.values++
	switch {
	case e.bytes > maxExpandedBytes:
		return fmt.Errorf("is larger than the limit of %d MiB once its YAML aliases are expanded", maxExpandedBytes>>20)
	case e.values > maxValues:
		return fmt.Errorf("has more than the limit of %d keys and values, counting those that YAML aliases repeat", maxValues)
	case depth > maxDepth:
		return fmt.Errorf("is nested more than the limit of %d levels deep, or has a YAML alias that contains itself", maxDepth)
	}
	for _, child := range node.Content {
		if err := e.add(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
