package credentials_test

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"k8s.io/client-go/util/keyutil"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

// aged returns the spoke with a 90-day token that has so long left. An API server issues none for
// under ten minutes, so this signs one with the test server's own key.
func (s tokenSpoke) aged(t *testing.T, left time.Duration) tokenSpoke {
	t.Helper()
	encoding, parts := base64.RawURLEncoding, strings.Split(s.token, ".")
	payload, err := encoding.DecodeString(parts[1])
	must(t, err)
	var claims map[string]json.RawMessage
	must(t, json.Unmarshal(payload, &claims))
	end := time.Now().Add(left)
	issued := strconv.AppendInt(nil, end.Add(-90*24*time.Hour).Unix(), 10)
	claims["iat"], claims["nbf"], claims["exp"] = issued, issued, strconv.AppendInt(nil, end.Unix(), 10)
	payload, err = json.Marshal(claims)
	must(t, err)
	key, err := keyutil.PrivateKeyFromFile(filepath.Join(s.Dir, "sa-signer.key"))
	must(t, err)
	signer, isECDSA := key.(*ecdsa.PrivateKey)
	if !isECDSA {
		t.Fatalf("the server signs with a %T", key)
	}
	signed := parts[0] + "." + encoding.EncodeToString(payload)
	digest := sha256.Sum256([]byte(signed))
	first, second, err := ecdsa.Sign(rand.Reader, signer, digest[:])
	must(t, err)
	signature := append(first.FillBytes(make([]byte, 32)), second.FillBytes(make([]byte, 32))...)
	s.token = signed + "." + encoding.EncodeToString(signature)
	return s
}

// These change nothing that the others read on the spoke, so they share one.
func TestSecrets(t *testing.T) {
	t.Parallel()
	spoke := startTokenSpoke(t, fixture.ThreeZone())
	for name, test := range map[string]func(*testing.T, tokenSpoke){
		"each trouble names its cause":          eachTroubleNamesItsCause,
		"one for each cluster in one namespace": oneSecretForEachCluster,
		"one tenant never reaches another":      oneTenantNeverReachesAnother,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, spoke)
		})
	}
}

func eachTroubleNamesItsCause(t *testing.T, spoke tokenSpoke) {
	scene := hub.NewScene(t)
	name := scene.Namespace
	put := func(data map[string][]byte) { putSecret(t, hub, name, data) }
	agent := scene.Agent(overlayFlags...)
	cluster := addManaged(t, hub, name)
	cluster.expectState(report.Misconfigured, `Secret "spokewatch-reader" was not found`)
	put(map[string][]byte{"Token": []byte(spoke.token)})
	cluster.expectState(report.Misconfigured, "neither key kubeconfig nor key token")
	put(spoke.secret())
	cluster.expectState(report.Misconfigured, "spec.managedClusterClientConfigs gives no address")
	cluster.edit(func(m *clusterv1.ManagedCluster) {
		m.Spec.ManagedClusterClientConfigs = []clusterv1.ClientConfig{{URL: strings.Replace(spoke.Config.Host, "https:", "http:", 1)}}
	})
	cluster.expectState(report.Misconfigured, "must use https")
	cluster.edit(spoke.address)
	facts := testbed.ThreeZoneLabels()
	cluster.expectExactly(facts)

	const expiring = "spokewatch_credentials_expiring"
	scene.ExpectMetric(agent, expiring, 0)
	put(spoke.aged(t, 73*time.Hour).secret())
	scene.ExpectMetric(agent, expiring, 1)
	run(t, hub, "resync -n "+name, 0)
	run(t, hub, "status "+name+" -n "+name, 0, "expire in 3d")
	put(spoke.aged(t, -time.Hour).secret())
	cluster.expectState(report.Unauthorized, "The credentials expired at")
	cluster.expectExactly(facts.With(labels{"state": "unauthorized"}))
	put(spoke.secret())
	cluster.expectExactly(facts)
	scene.ExpectMetric(agent, expiring, 0)

	// The newcomer has a working admin kubeconfig, which the agent must not turn to.
	neighbour := scene.Add("neighbour", spoke.AdminKubeconfig())
	neighbour.EditStatus(func(status *hivev1.ClusterDeploymentStatus) { status.APIURL = spoke.Config.Host })
	neighbour.ExpectReport(report.Misconfigured, "SecretShared", "would share Secret "+reader)
	must(t, neighbour.Labels().Check(labels{"version": ""}))
	cluster.expectState(report.Misconfigured, "would share Secret "+reader)
	must(t, hub.Client.Delete(t.Context(), neighbour.Get()))
	cluster.expectExactly(facts)

	must(t, hub.Client.Delete(t.Context(), secretOf(t, hub, name, reader)))
	cluster.expectState(report.Misconfigured, "was not found")
}

func oneSecretForEachCluster(t *testing.T, spoke tokenSpoke) {
	// RBAC cannot name these Secrets, so this needs the rule of config/hub.
	own := startHub(t, "hub", controlplane.HiveCRDs)
	scene := own.NewScene(t)
	enrolled, other := scene.Add("enrolled", spoke.AdminKubeconfig()), scene.Add("other", spoke.AdminKubeconfig())
	const flag = "--credentials-secret={name}-spokewatch"
	scene.Agent(flag)
	run(t, own, "enroll enrolled -n "+scene.Namespace+" "+flag, 0)
	enrolled.ExpectExactly(testbed.ThreeZoneLabels())
	other.ExpectReport(report.Misconfigured, "SecretMissing", "other-spokewatch")
	reads, err := own.CountRequests(func(r testbed.Request) bool {
		return r.Resource == "secrets" && !strings.HasSuffix(r.Name, "-spokewatch")
	})
	if must(t, err); reads > 0 {
		t.Errorf("the agent got other Secrets %d times", reads)
	}
}

func oneTenantNeverReachesAnother(t *testing.T, spoke tokenSpoke) {
	ours, theirs, third := hub.NewScene(t), hub.NewScene(t), hub.NewScene(t)
	chosen := map[string]string{"test": "tenants"}
	choose := func(m *clusterv1.ManagedCluster) { maps.Copy(m.Labels, chosen) }
	cluster := addManaged(t, hub, ours.Namespace, spoke.address, choose)
	putSecret(t, hub, ours.Namespace, spoke.secret())

	// One tenant names a ClusterDeployment after our cluster, and another gives our address as its own.
	theirSpoke := theirs.Simulate(fixture.SingleNode(fixture.ZoneC).Running("4.16.1"))
	namesake := theirs.Add(ours.Namespace, nil, func(cd *hivev1.ClusterDeployment) { maps.Copy(cd.Labels, chosen) })
	namesake.EditStatus(func(status *hivev1.ClusterDeploymentStatus) { status.APIURL = spoke.Config.Host })
	sameAddress := addManaged(t, hub, third.Namespace, spoke.address, choose)
	startAgent(t, hub, append([]string{"--selector=test=tenants"}, overlayFlags...)...)

	cluster.expectExactly(testbed.ThreeZoneLabels())
	namesake.ExpectReport(report.Misconfigured, "SecretMissing", "namespace "+theirs.Namespace)
	sameAddress.expectState(report.Misconfigured, "not found in namespace "+third.Namespace)
	putSecret(t, hub, third.Namespace, map[string][]byte{"token": []byte(testbed.Canary), "ca.crt": spoke.Config.CAData})
	sameAddress.expectState(report.Unauthorized, "refused")
	sameAddress.expect(labels{"version": ""})

	version := cluster.get().ResourceVersion
	putSecret(t, hub, theirs.Namespace, map[string][]byte{"kubeconfig": theirSpoke.Kubeconfig()})
	namesake.Expect(labels{"state": "current", "version": "4.16.1"})
	must(t, hub.Client.Delete(t.Context(), namesake.Resync()))
	run(t, hub, "resync -n "+third.Namespace, 3)
	if object := cluster.get(); object.ResourceVersion != version {
		t.Errorf("our ManagedCluster was written to, and has %v", object.Labels)
	}
}
