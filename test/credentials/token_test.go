package credentials_test

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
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
	signed := parts[0] + "." + encoding.EncodeToString(payload)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, key.(*rsa.PrivateKey), crypto.SHA256, digest[:])
	must(t, err)
	s.token = signed + "." + encoding.EncodeToString(signature)
	return s
}

func TestEachTroubleWithASecretNamesItsCause(t *testing.T) {
	t.Parallel()
	scene, spoke := hub.NewScene(t), startTokenSpoke(t, fixture.ThreeZone())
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

func TestASecretForEachClusterInOneNamespace(t *testing.T) {
	t.Parallel()
	// RBAC cannot name these Secrets, so this needs the rule of config/hub.
	own := startHub(t, "hub", controlplane.HiveCRDs)
	scene, spoke := own.NewScene(t), startSpoke(t, fixture.ThreeZone(), nil)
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
