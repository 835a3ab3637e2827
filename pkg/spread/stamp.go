package spread

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// LabelTemplateHash is the pod label that [StampTemplate] sets.
const LabelTemplateHash = wellknown.Prefix + "template-hash"

// StampTemplate labels a template with a hash of itself and requires the pods that share the hash
// to be in different zones. Pods of other revisions have another hash and do not get in the way of
// a rollout. It suits a Deployment with no more replicas than zones.
//
// The hash covers every field that is set, except an earlier stamp, which is replaced. It stays the
// same when a newer k8s.io/api adds fields. Stamp last, and stamp the template that you built, not
// one read back from a server, whose defaults count as changes. On error the template is unchanged.
func StampTemplate(template *corev1.PodTemplateSpec) (hash string, err error) {
	// The copy also parts the labels from a selector that shares their map, which may not change.
	stamped := template.DeepCopy()
	unstamp(stamped)
	if hash, err = hashSetFields(stamped); err != nil {
		return "", fmt.Errorf("hashing the pod template: %w", err)
	}
	metav1.SetMetaDataLabel(&stamped.ObjectMeta, LabelTemplateHash, hash)
	rules := allocated(&allocated(&stamped.Spec.Affinity).PodAntiAffinity)
	rules.RequiredDuringSchedulingIgnoredDuringExecution = append(rules.RequiredDuringSchedulingIgnoredDuringExecution, corev1.PodAffinityTerm{
		TopologyKey:   corev1.LabelTopologyZone,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{LabelTemplateHash: hash}},
	})
	*template = *stamped
	return hash, nil
}

func unstamp(template *corev1.PodTemplateSpec) {
	delete(template.Labels, LabelTemplateHash)
	// Stamping leaves these two structs behind, so they are hashed as present either way.
	rules := allocated(&allocated(&template.Spec.Affinity).PodAntiAffinity)
	rules.RequiredDuringSchedulingIgnoredDuringExecution = slices.DeleteFunc(rules.RequiredDuringSchedulingIgnoredDuringExecution,
		func(term corev1.PodAffinityTerm) bool {
			return len(requirements(term.LabelSelector)) == 1 && labels.Set(term.LabelSelector.MatchLabels).Has(LabelTemplateHash)
		})
}
