package source

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Rights are all that the agent needs on a spoke.
func Rights() (rules []rbacv1.PolicyRule) {
	for _, s := range All {
		rules = append(rules, s.Rights...)
	}
	return rules
}

// RightsInWords completes "let the user ...".
func (s *Source) RightsInWords() string {
	var phrases []string
	for _, rule := range s.Rights {
		what := strings.Join(rule.NonResourceURLs, " and ")
		if what == "" {
			what = strings.TrimSuffix(rule.Resources[0]+"."+rule.APIGroups[0], ".") + " " + strings.Join(rule.ResourceNames, " and ")
		}
		phrases = append(phrases, strings.Join(rule.Verbs, " and ")+" "+strings.TrimSpace(what))
	}
	return strings.Join(phrases, ", and ")
}

func may(verbs []string, group, resource string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs, ResourceNames: names}
}

func mayFollow(group, resource string) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{may([]string{"list", "watch"}, group, resource)}
}

func mayGet(group, resource string, names ...string) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{may([]string{"get"}, group, resource, names...)}
}
