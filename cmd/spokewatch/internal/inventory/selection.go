package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Selection chooses clusters. An empty field matches all.
type Selection struct {
	Namespace, Selector string
	// Names without a namespace of their own are looked for in Namespace.
	Names []Ref
}

// ParseRef reads NAME or NAMESPACE/NAME.
func ParseRef(text string) (Ref, error) {
	namespace, name, qualified := strings.Cut(text, "/")
	if !qualified {
		namespace, name = "", text
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 || qualified && len(validation.IsDNS1123Label(namespace)) > 0 {
		return Ref{}, fmt.Errorf("%q is not the name of a cluster; give NAME or NAMESPACE/NAME", text)
	}
	return Ref{namespace, name}, nil
}

// AllNamespaces reports whether the selection may span namespaces, so that output must show them.
func (s Selection) AllNamespaces() bool {
	return s.Namespace == "" || slices.ContainsFunc(s.Names, func(r Ref) bool { return r.Namespace != "" })
}

// Missing returns the names that match none of the objects.
func (s Selection) Missing(objects []Object) []Ref {
	found := map[Ref]bool{}
	for _, object := range objects {
		found[object.Ref], found[Ref{Name: object.Name}] = true, true
	}
	return slices.DeleteFunc(slices.Clone(s.Names), func(name Ref) bool { return found[s.place(name)] })
}

func (s Selection) place(name Ref) Ref { return Ref{cmp.Or(name.Namespace, s.Namespace), name.Name} }

// includes leaves the selector out, and trusts that the cluster was listed in one of the selection's feeds.
func (s Selection) includes(cluster Ref) bool {
	return len(s.Names) == 0 || slices.ContainsFunc(s.Names, func(name Ref) bool {
		name = s.place(name)
		return name.Name == cluster.Name && (name.Namespace == "" || name.Namespace == cluster.Namespace)
	})
}

// NoMatch is the sentence for a selection that finds no cluster.
func (s Selection) NoMatch() string {
	sentence, placed := "no ClusterDeployment", len(s.Names) > 0
	var names []string
	for _, name := range s.Names {
		names, placed = append(names, strconv.Quote(name.Display(true))), placed && name.Namespace != ""
	}
	if len(names) > 0 {
		sentence += " named " + strings.Join(names, " or ")
	}
	if s.Selector != "" {
		sentence += fmt.Sprintf(" matching %q", s.Selector)
	}
	switch {
	case placed:
		return sentence + " was found"
	case s.Namespace == "":
		return sentence + " was found in any namespace"
	}
	return sentence + fmt.Sprintf(" was found in namespace %s; choose another with -n, or all with -A", s.Namespace)
}

// Feed is what one request lists or watches. An empty Namespace or Name matches all.
type Feed struct {
	Kind Kind
	Ref
}

// Holds reports whether a listing of the feed would have this cluster's object.
func (f Feed) Holds(object Object) bool {
	return f.Kind == object.Kind && (f.Namespace == "" || f.Namespace == object.Namespace) && (f.Name == "" || f.Name == object.Name)
}

// Feeds cover the selection's objects of one kind, and no two overlap. They are as narrow as can be,
// since a namespace or a name may be all that a user is allowed to list.
func (s Selection) Feeds(kind Kind) []Feed {
	wanted := []Ref{{Namespace: s.Namespace}}
	if len(s.Names) > 0 {
		wanted = nil
	}
	for _, name := range s.Names {
		wanted = append(wanted, s.place(name))
	}
	if kind == ManagedCluster {
		wanted = managedClustersAmong(wanted)
	}
	everywhere := slices.ContainsFunc(wanted, func(r Ref) bool { return r.Namespace == "" })
	nameIn := map[string]string{}
	for _, ref := range wanted {
		if everywhere {
			ref.Namespace = ""
		}
		if other, seen := nameIn[ref.Namespace]; seen && other != ref.Name {
			ref.Name = ""
		}
		nameIn[ref.Namespace] = ref.Name
	}
	var feeds []Feed
	for _, namespace := range slices.Sorted(maps.Keys(nameIn)) {
		feeds = append(feeds, Feed{kind, Ref{namespace, nameIn[namespace]}})
	}
	return feeds
}

// managedClustersAmong uses the rule that ManagedCluster X counts as being in namespace X.
func managedClustersAmong(wanted []Ref) (managed []Ref) {
	for _, ref := range wanted {
		if ref.Namespace == "" || ref.Name == "" || ref.Namespace == ref.Name {
			managed = append(managed, Ref{ref.Namespace, cmp.Or(ref.Name, ref.Namespace)})
		}
	}
	return managed
}

func (f Feed) listOptions() (options metav1.ListOptions) {
	if f.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", f.Name).String()
	}
	return options
}
