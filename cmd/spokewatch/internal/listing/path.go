package listing

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/jsonpath"
)

// parsePath accepts a path to one field with or without its braces and its first dot, as kubectl does.
func parsePath(text string) (string, error) {
	path := "{." + strings.TrimPrefix(strings.TrimSuffix(strings.TrimPrefix(text, "{"), "}"), ".") + "}"
	if err := jsonpath.New("").Parse(path); err != nil {
		return "", fmt.Errorf("%q is no JSONPath: %w", text, err)
	}
	return path, nil
}

// treeOf gives a value the form that a JSONPath is applied to.
func treeOf(value any) (tree any, err error) {
	encoded, err := json.Marshal(value)
	if err == nil {
		err = utiljson.Unmarshal(encoded, &tree)
	}
	addMetadata(tree)
	return tree, err
}

// addMetadata lets the paths that people know from kubectl, such as .metadata.name, work on a cluster's item.
func addMetadata(tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, element := range tree {
			addMetadata(element)
		}
	case map[string]any:
		if labels, isCluster := tree["allLabels"].(map[string]any); isCluster {
			tree["metadata"] = map[string]any{"namespace": tree["namespace"], "name": tree["name"], "labels": labels}
			return
		}
		for _, element := range tree {
			addMetadata(element)
		}
	}
}

// lookUp returns what the path finds, joined by commas.
func lookUp(path string, tree any) (string, error) {
	query := jsonpath.New("").AllowMissingKeys(true)
	if err := query.Parse(path); err != nil {
		return "", err
	}
	results, err := query.FindResults(tree)
	if err != nil {
		return "", fmt.Errorf("%s cannot be applied: %w", path, err)
	}
	var values []string
	for _, result := range results {
		for _, found := range result {
			switch value := found.Interface().(type) {
			case nil:
			case string:
				values = append(values, value)
			default:
				encoded, _ := json.Marshal(value) // It was decoded from JSON.
				values = append(values, string(encoded))
			}
		}
	}
	return strings.Join(values, ","), nil
}

var digitsOrNot = regexp.MustCompile(`0*(\d+)|\D+`)

// Natural compares runs of digits as numbers, so that 4.9 comes before 4.10.
func Natural(a, b string) int {
	as, bs := digitsOrNot.FindAllStringSubmatch(a, -1), digitsOrNot.FindAllStringSubmatch(b, -1)
	for i := range min(len(as), len(bs)) {
		order := strings.Compare(as[i][0], bs[i][0])
		if x, y := as[i][1], bs[i][1]; x != "" && y != "" {
			order = cmp.Or(len(x)-len(y), strings.Compare(x, y))
		}
		if order != 0 {
			return order
		}
	}
	return len(as) - len(bs)
}
