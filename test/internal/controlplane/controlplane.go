// Package controlplane runs a real kube-apiserver, with its own etcd, on loopback.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apiserverv1 "github.com/openshift/api/apiserver/v1"
	configv1 "github.com/openshift/api/config/v1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	routev1 "github.com/openshift/api/route/v1"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// CRDs names a folder of real CustomResourceDefinitions that `make tools` prepares.
type CRDs string

// The sets of CRDs.
const (
	HiveCRDs      CRDs = "hive"
	OpenShiftCRDs CRDs = "openshift"
	OCMCRDs       CRDs = "ocm"
	RouteCRDs     CRDs = "route"
)

// Options shape a control plane.
type Options struct {
	CRDs []CRDs
	// Flags are extra kube-apiserver flags, named without the dashes.
	Flags map[string]string
}

// ControlPlane is a running API server. Config, Client and Kubeconfig have full rights.
type ControlPlane struct {
	Config *rest.Config
	Client client.WithWatch
	// Kubeconfig is the path of a kubeconfig file.
	Kubeconfig string
	// Dir is scratch space that Stop removes.
	Dir string

	env *envtest.Environment
}

var silenceEnvtest = sync.OnceFunc(func() { ctrllog.SetLogger(logr.Discard()) })

// Start returns once the API server answers and serves the CRDs.
func Start(options Options) (*ControlPlane, error) {
	silenceEnvtest()
	dir, err := os.MkdirTemp("", "spokewatch-")
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{Dir: dir, Kubeconfig: filepath.Join(dir, "admin.kubeconfig")}
	if err := c.start(options); err != nil {
		return nil, errors.Join(fmt.Errorf("starting a control plane: %w", err), c.Stop())
	}
	return c, nil
}

func (c *ControlPlane) start(options Options) error {
	apiServerPath, apiServerErr := program.Tool("kube-apiserver")
	etcdPath, etcdErr := program.Tool("etcd")
	if err := errors.Join(apiServerErr, etcdErr); err != nil {
		return err
	}
	// envtest would choose ephemeral ports, which any outgoing connection may take during a start or a restart.
	var secure, etcdClients, etcdPeers url.URL
	for _, u := range []*url.URL{&secure, &etcdClients, &etcdPeers} {
		address, err := program.FreeAddress()
		if err != nil {
			return err
		}
		*u = url.URL{Scheme: "http", Host: address}
	}
	// envtest itself turns etcd's fsync off.
	etcd := &envtest.Etcd{Path: etcdPath, URL: &etcdClients}
	etcd.Configure().Set("listen-peer-urls", etcdPeers.String())
	// A fixed CertDir keeps the certificates valid across RestartAPIServer.
	apiServer := &envtest.APIServer{Path: apiServerPath, CertDir: c.Dir}
	apiServer.Address, apiServer.Port = secure.Hostname(), secure.Port()
	apiServer.Configure().
		// As on OpenShift. At the default, a burst of Events leaves a client with a second connection.
		Set("http2-max-streams-per-connection", "2000").
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		// Otherwise open watches hold up every stop for a minute.
		Set("shutdown-watch-termination-grace-period", "1s").
		Set("shutdown-send-retry-after", "true")
	for name, value := range options.Flags {
		apiServer.Configure().Set(name, value)
	}
	c.env = &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{APIServer: apiServer, Etcd: etcd},
		UseExistingCluster:       new(false),
		ErrorIfCRDPathMissing:    true,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: time.Minute},
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	for _, set := range options.CRDs {
		c.env.CRDDirectoryPaths = append(c.env.CRDDirectoryPaths, program.InRepo(".cache", "crds", string(set)))
	}
	var err error
	if c.Config, err = c.env.Start(); err != nil {
		return err
	}
	c.Config.QPS = -1
	c.Config.WarningHandler = rest.NoWarnings{}
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: newScheme()}); err != nil {
		return err
	}
	return os.WriteFile(c.Kubeconfig, c.env.KubeConfig, 0o600)
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, hivev1.AddToScheme, configv1.Install, operatorv1.Install,
		apiserverv1.Install, machineconfigv1.Install, clusterv1.Install, routev1.Install)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}

// AdminKubeconfig is the content of the Kubeconfig file.
func (c *ControlPlane) AdminKubeconfig() []byte { return c.env.KubeConfig }

// Stop ends the API server and etcd, and removes their files.
func (c *ControlPlane) Stop() error {
	var err error
	if c.env != nil {
		err = errors.Join(c.env.WebhookInstallOptions.Cleanup(), c.env.ControlPlane.Stop())
	}
	return errors.Join(err, os.RemoveAll(c.Dir))
}

// RestartAPIServer stops the API server, calls whileDown, and starts it again with its data.
func (c *ControlPlane) RestartAPIServer(whileDown func()) error {
	apiServer := c.env.ControlPlane.APIServer
	if err := apiServer.Stop(); err != nil {
		return err
	}
	whileDown()
	return apiServer.Start()
}

// Kubectl runs the real kubectl with full rights and returns all that it printed.
func (c *ControlPlane) Kubectl(ctx context.Context, args ...string) (string, error) {
	path, err := program.Tool("kubectl")
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*wait.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+filepath.Join(c.Dir, "kubectl-cache"))
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// ServiceAccountKubeconfig writes a kubeconfig with only an existing service account's rights,
// and returns its path.
func (c *ControlPlane) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))}}
	if err := c.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("requesting a token for %s/%s: %w", namespace, name, err)
	}
	path := filepath.Join(c.Dir, namespace+"."+name+".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: request.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
