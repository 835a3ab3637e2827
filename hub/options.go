package hub

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/controller"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/relist"
)

// Options configure Run. Start from DefaultOptions.
type Options struct {
	Metrics            metricsserver.Options
	PerClusterMetrics  bool
	HealthProbeAddress string
	PprofAddress       string

	LeaderElect             bool
	LeaderElectionNamespace string
	LeaseDuration           time.Duration

	// Namespace, Selector and Shard ("I/N") narrow the clusters that this agent owns. Empty means all.
	Namespace, Selector, Shard string

	DryRun                bool
	MirrorManagedClusters bool
	// CredentialsSecret names the Secret to use in each cluster's namespace, in place of Hive's admin kubeconfig.
	CredentialsSecret string
	// ManagedClusters also follows those that have no ClusterDeployment. It needs CredentialsSecret.
	ManagedClusters bool
	// ClusterProxy is the URL at which those are read when their own address fails. ClusterProxyCA is a file.
	ClusterProxy, ClusterProxyCA string

	WriteQPS             float64
	ClusterWriteInterval time.Duration
	DialQPS              float64
	UnreachableAfter     time.Duration
	RefreshInterval      time.Duration

	// Settle is how long a cause must stay away before its label goes.
	Settle time.Duration
	// StallAfter is how long an update may make no progress before it is stalled. With 0 there is no limit.
	StallAfter time.Duration
	// Accept has the entries, separated by commas, that hold back no cluster's update.
	Accept string
	// ApprovedReleases, unless empty, are the only targets of a cluster that has no list of its own.
	ApprovedReleases string

	AllowInsecureTLS bool
	AllowProxyURL    bool
}

// DefaultOptions serve nothing and elect no leader.
func DefaultOptions() Options {
	return Options{
		Metrics: metricsserver.Options{BindAddress: "0"},
		// Losing the lease costs a reconnect of the whole fleet, so it must outlast the minute that
		// OpenShift allows its API server to be away. A leader gives up after three quarters of this.
		LeaseDuration: 120 * time.Second,
		// Each write wakes about twenty Hive controllers.
		WriteQPS:             20,
		ClusterWriteInterval: 15 * time.Second,
		// 5,000 clusters connect in under a minute, on a fraction of a core.
		DialQPS: 100,
		// Long enough for a load balancer to notice that one API server is restarting.
		UnreachableAfter: 30 * time.Second,
		// What is not watched seldom changes, and the proof of life has a shorter timer of its own.
		RefreshInterval: 4 * time.Minute,
		Settle:          checks.DefaultSettle,
		StallAfter:      checks.DefaultStallAfter,
	}
}

// BindFlags adds a flag for each option but Metrics and HealthProbeAddress, with its present value as the default.
func (o *Options) BindFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.PerClusterMetrics, "metrics-per-cluster", o.PerClusterMetrics, "Add one spokewatch_cluster_info series for each cluster.")
	flags.StringVar(&o.PprofAddress, "pprof-bind-address", o.PprofAddress, "Address that serves Go's profiles, without authentication. Off when empty.")
	flags.BoolVar(&o.LeaderElect, "leader-elect", o.LeaderElect, "Work only while holding a Lease, so that replicas can stand by.")
	flags.StringVar(&o.LeaderElectionNamespace, "leader-election-namespace", o.LeaderElectionNamespace, "Namespace of the Lease. Defaults to the pod's.")
	flags.DurationVar(&o.LeaseDuration, "leader-election-lease-duration", o.LeaseDuration, "How long a standby waits for a leader that has died.")
	flags.StringVarP(&o.Namespace, "namespace", "n", o.Namespace, "Own only the ClusterDeployments in this namespace.")
	flags.StringVarP(&o.Selector, "selector", "l", o.Selector, "Own only the ClusterDeployments that match this label selector.")
	flags.StringVar(&o.Shard, "shard", o.Shard, "Own only shard `I/N` of the clusters, with I counted from 0.")
	flags.BoolVar(&o.DryRun, "dry-run", o.DryRun, "Log each patch instead of sending it. Writes no Event and takes no Lease.")
	flags.BoolVar(&o.MirrorManagedClusters, "mirror-managed-clusters", o.MirrorManagedClusters, "Copy the labels to ManagedCluster X from ClusterDeployment X in namespace X.")
	flags.StringVar(&o.CredentialsSecret, "credentials-secret", o.CredentialsSecret, "Use the Secret of this `name` in each cluster's namespace, and read no other. {name} stands for the cluster's name.")
	flags.BoolVar(&o.ManagedClusters, "managed-clusters", o.ManagedClusters, "Also follow each ManagedCluster that has no ClusterDeployment. Needs --credentials-secret.")
	flags.StringVar(&o.ClusterProxy, "cluster-proxy", o.ClusterProxy, "Read a ManagedCluster with no ClusterDeployment at `URL`/NAME if its own address is missing or does not answer.")
	flags.StringVar(&o.ClusterProxyCA, "cluster-proxy-ca", o.ClusterProxyCA, "The `FILE` with the CA of --cluster-proxy, in place of the public roots.")
	flags.Float64Var(&o.WriteQPS, "write-qps", o.WriteQPS, "Patches a second, for the whole fleet.")
	flags.DurationVar(&o.ClusterWriteInterval, "cluster-write-interval", o.ClusterWriteInterval, "Time between one cluster's patches after a burst of 5; 0 means unpaced. The last value always lands.")
	flags.Float64Var(&o.DialQPS, "dial-qps", o.DialQPS, "Connections to spokes that may start each second.")
	flags.DurationVar(&o.UnreachableAfter, "unreachable-after", o.UnreachableAfter, "How long an outage must last to change a cluster's state.")
	flags.DurationVar(&o.RefreshInterval, "refresh-interval", o.RefreshInterval, "Longest time between reads of what is not watched.")
	flags.DurationVar(&o.Settle, "settle", o.Settle, "How long a cause that stood in an update's way must stay away before its label goes.")
	flags.DurationVar(&o.StallAfter, "stall-after", o.StallAfter, "How long an update may go without an operator or a node finishing before it is stalled. 0 sets no limit.")
	flags.Func("accept", "`ENTRIES` of the form CAUSE[:SUBJECT][@DATE], separated by commas, that hold back no cluster's update, such as DrainBlocked:vms-*/*. May be repeated.", func(causes string) error {
		o.Accept += "," + causes
		return nil
	})
	flags.Func("approved-releases", "The only `RELEASES`, separated by commas, that can be the targets of a cluster with no such annotation. May be repeated.", func(releases string) error {
		o.ApprovedReleases += "," + releases
		return nil
	})
	flags.BoolVar(&o.AllowInsecureTLS, "insecure-allow-skip-tls-verify", o.AllowInsecureTLS, "Accept spoke kubeconfigs that set insecure-skip-tls-verify.")
	flags.BoolVar(&o.AllowProxyURL, "insecure-allow-proxy-url", o.AllowProxyURL, "Accept spoke kubeconfigs that set proxy-url.")
}

// Controller checks the options, and returns those that are the controller's.
func (o *Options) Controller() (controller.Options, error) {
	owned, err := lease.ParseScope(o.Namespace, o.Selector, o.Shard)
	owned.ManagedClusters, owned.NoMirror = o.ManagedClusters, !o.ManagedClusters && !o.MirrorManagedClusters
	proxy := remote.ClusterProxy{URL: o.ClusterProxy, CAFile: o.ClusterProxyCA}
	return controller.Options{
		Scope:             owned,
		Secret:            cluster.SecretName(o.CredentialsSecret),
		Mirror:            o.MirrorManagedClusters,
		Policy:            checks.Policy{Accept: o.Accept, ApprovedReleases: o.ApprovedReleases, Settle: o.Settle, StallAfter: o.StallAfter},
		Grace:             o.UnreachableAfter,
		Refresh:           o.RefreshInterval,
		DialQPS:           o.DialQPS,
		Endpoint:          remote.Options{AllowInsecureTLS: o.AllowInsecureTLS, AllowProxyURL: o.AllowProxyURL, ClusterProxy: proxy},
		Writes:            publish.Options{QPS: o.WriteQPS, Interval: o.ClusterWriteInterval, DryRun: o.DryRun},
		Relist:            relist.NewGroup(),
		PerClusterMetrics: o.PerClusterMetrics,
	}, errors.Join(err, proxy.Check(), o.validate())
}

func (o *Options) validate() error {
	var errs []error
	require := func(ok bool, flag, rule string) {
		if !ok {
			errs = append(errs, fmt.Errorf("--%s must be %s", flag, rule))
		}
	}
	isRate := func(qps float64) bool { return qps > 0 && qps <= math.MaxInt32 }
	require(isRate(o.WriteQPS), "write-qps", "a number above 0")
	require(isRate(o.DialQPS), "dial-qps", "a number above 0")
	require(o.ClusterWriteInterval >= 0, "cluster-write-interval", "0 or more")
	require(o.UnreachableAfter >= 0, "unreachable-after", "0 or more")
	require(o.RefreshInterval >= time.Second, "refresh-interval", "at least 1s")
	require(o.LeaseDuration >= 2*time.Second, "leader-election-lease-duration", "at least 2s")
	require(o.Settle >= 0, "settle", "0 or more")
	require(o.StallAfter >= 0, "stall-after", "0 or more")
	if _, err := checks.ParseAccept(o.Accept); err != nil {
		errs = append(errs, fmt.Errorf("--accept: %w", err))
	}
	if approved, err := release.ParseList(o.ApprovedReleases); err != nil {
		errs = append(errs, fmt.Errorf("--approved-releases: %w", err))
	} else {
		require(o.ApprovedReleases == "" || len(approved) > 0, "approved-releases", "at least one release")
	}
	require(o.ManagedClusters || o.ClusterProxy == "", "managed-clusters", "set with --cluster-proxy, since only those clusters are read through it")
	require(o.CredentialsSecret != "" || !o.ManagedClusters, "credentials-secret", "set with --managed-clusters, since such a cluster has no admin kubeconfig")
	require(o.CredentialsSecret == "" || len(validation.IsDNS1123Subdomain(cluster.SecretName(o.CredentialsSecret).For("x"))) == 0,
		"credentials-secret", "the name of a Secret, in which {name} may stand for the cluster's")
	return errors.Join(errs...)
}
