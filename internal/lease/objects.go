package lease

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// maxNamed keeps a Lease small. Past it, a pattern stands for all the objects of a kind.
const maxNamed = 1000

// Objects is a sorted set of hub objects. A ClusterDeployment is NAMESPACE/NAME, and a ManagedCluster NAME.
// The patterns */* and * stand for every one of each.
type Objects []string

// AllObjects has every object.
func AllObjects() Objects { return Objects{"*", "*/*"} }

// ObjectsOf takes a key with no namespace to be a ManagedCluster's.
func ObjectsOf(keys []types.NamespacedName) (objects Objects) {
	byPattern := map[string][]string{}
	for _, key := range keys {
		name, pattern := spell(key)
		byPattern[pattern] = append(byPattern[pattern], name)
	}
	for pattern, names := range byPattern {
		if len(names) > maxNamed {
			names = []string{pattern}
		}
		objects = append(objects, names...)
	}
	slices.Sort(objects)
	return objects
}

func parseObjects(annotation string) Objects {
	return slices.Sorted(strings.FieldsFuncSeq(annotation, func(r rune) bool { return r == ',' }))
}

// Has reports whether the object with this key is in the set.
func (o Objects) Has(key types.NamespacedName) bool {
	name, pattern := spell(key)
	_, named := slices.BinarySearch(o, name)
	_, matched := slices.BinarySearch(o, pattern)
	return named || matched
}

func spell(key types.NamespacedName) (name, pattern string) {
	if key.Namespace == "" {
		return key.Name, "*"
	}
	return key.String(), "*/*"
}
