package controller

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestAClusterKeepsItsFactsAndPinAsItGainsAndLosesAClusterDeployment(t *testing.T) {
	for _, restart := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.hub.edit(managed, imported)
			stop := w.start(followingManaged)
			w.after(moment, managed, open)
			w.change(func(s *fakeSpoke) { s.zone = "b" })
			w.after(moment, managed, open+" zone-state=drifted")

			if restart {
				stop()
			}
			if w.hub.edit(deployment, installed); restart {
				w.start(followingManaged)
			}
			w.after(moment, deployment, open+" zone-state=drifted")
			if annotations := w.object(managed).Annotations; len(annotations) > 0 {
				t.Errorf("the ManagedCluster still has %v", annotations)
			}
			w.change(func(s *fakeSpoke) { s.blocker = "Broken" })
			w.after(moment, managed, "upgradeable=false")

			w.change(func(s *fakeSpoke) { s.id = "two" })
			w.hub.remove(deployment)
			w.after(time.Minute, managed, "state=misconfigured upgradeable=false pinned-zone=a")
			w.expectReason(managed, "WrongCluster")
		})
	}
}

func TestWhichManagedClustersAreLeftAlone(t *testing.T) {
	for name, arrange := range map[string]func(*world){
		"another vendor's":     func(w *world) { w.hub.edit(managed, func(s *stored) { s.Labels["vendor"] = "EKS" }) },
		"outside the selector": func(w *world) { w.hub.edit(managed, func(s *stored) { s.Labels["team"] = "b" }) },
		"one whose ClusterDeployment is another agent's": func(w *world) {
			w.hub.edit(deployment, func(s *stored) { installed(s); s.Labels["team"] = "b" })
		},
	} {
		inWorld(t, func(w *world) {
			w.hub.edit(managed, imported)
			arrange(w)
			w.start(followingManaged, mirroring, func(o *Options) { o.Scope.Selector, _ = labels.Parse("team!=b") })
			if writes := w.writesDuring(time.Hour); writes+w.dials > 0 {
				t.Errorf("%s: %d writes and %d dials", name, writes, w.dials)
			}
		})
	}
}

func TestAVendorLabelThatComesLateEndsCurrent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.hub.edit(managed, imported)
		w.start(followingManaged)
		w.after(moment, managed, open)
		w.hub.edit(managed, func(s *stored) { s.Labels["vendor"] = "EKS" })
		w.after(moment, managed, "state=stale pinned-zone=a")
	})
}

func TestWhatACredentialsSecretMayHold(t *testing.T) {
	token := map[string][]byte{"token": []byte("t")}
	withAddress := func(s *stored) { s.Status = json.RawMessage(`{"apiURL": "https://spoke.invalid"}`) }
	for reason, arrange := range map[string]func(*world){
		"AllSourcesRead":    func(w *world) { w.hub.secret = token; w.hub.edit(deployment, withAddress) },
		"NoAddress":         func(w *world) { w.hub.secret = token },
		"KubeconfigMissing": func(w *world) { w.hub.secret = nil },
		"KubeconfigInvalid": func(w *world) { w.hub.secret = map[string][]byte{"kubeconfig": []byte("[")} },
		"TokenInvalid": func(w *world) {
			w.hub.secret = token
			w.hub.edit(deployment, func(s *stored) { s.Status = json.RawMessage(`{"apiURL": "http://spoke.invalid"}`) })
		},
		"SecretMissing":   func(w *world) { w.hub.secretCode = http.StatusNotFound },
		"SecretForbidden": func(w *world) { w.hub.secretCode = http.StatusForbidden },
		"SecretShared":    func(w *world) { w.hub.edit(types.NamespacedName{Namespace: "x", Name: "y"}, installed) },
		"NotInstalled": func(w *world) {
			w.hub.edit(deployment, func(s *stored) {
				s.Spec = json.RawMessage(`{"provisioning": {"installConfigSecretRef": {"name": "install"}}}`)
			})
		},
	} {
		inWorld(t, func(w *world) {
			w.hub.edit(deployment, installed)
			arrange(w)
			w.start(func(o *Options) { o.Secret = "reader" })
			time.Sleep(moment)
			if w.expectReason(deployment, reason); slices.ContainsFunc(w.hub.secretsRead, func(name string) bool { return name != "reader" }) {
				t.Errorf("%s: the agent read %q", reason, w.hub.secretsRead)
			}
		})
	}
}

func TestAnInstallConfigGivesAStrategy(t *testing.T) {
	inWorld(t, func(w *world) {
		w.hub.secret = map[string][]byte{"install-config.yaml": []byte("controlPlane: {replicas: 3}")}
		w.hub.edit(deployment, func(s *stored) {
			s.Spec = json.RawMessage(`{"provisioning": {"installConfigSecretRef": {"name": "install"}}}`)
			s.Annotations[wellknown.AnnotationResync] = "1"
		})
		w.start()
		w.after(moment, deployment, "state=installing etcd-scaling-strategy=HAScalingStrategy")
		w.expectEcho(deployment)
	})
}

func TestARequestForNoPinMovesWithTheClusterUntilItIsReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		w.hub.edit(managed, func(s *stored) { imported(s); s.Annotations[wellknown.AnnotationPinZone] = "none" })
		stop := w.start(followingManaged)
		w.after(moment, managed, "zone-state=disabled")
		w.hub.edit(deployment, installed)
		w.after(moment, deployment, "state=current zone-state=disabled pinned-zone=")
		stop()
		w.start(followingManaged)
		w.after(moment, deployment, "zone-state=disabled")
		w.hub.edit(deployment, annotate(wellknown.AnnotationPinZone, "c"))
		w.after(moment, deployment, "pinned-zone=c")
		w.hub.edit(deployment, func(s *stored) {
			delete(s.Annotations, wellknown.AnnotationPinZone)
			delete(s.Labels, wellknown.LabelPinnedZone)
		})
		w.after(moment, deployment, "pinned-zone=a")
	})
}
