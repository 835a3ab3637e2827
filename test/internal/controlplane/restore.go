package controlplane

import (
	"errors"
	"os"
	"path/filepath"
)

// Backup copies etcd's data, for which etcd stops for a moment under the running API server.
//
// The function that it returns restores the copy with no revision bump, so resource versions go
// back in time. As in a real restore, the API server is down meanwhile.
func (c *ControlPlane) Backup() (restore func() error, err error) {
	etcd := c.env.ControlPlane.Etcd
	dir, err := os.MkdirTemp(c.Dir, "etcd-")
	if err != nil {
		return nil, err
	}
	// envtest deletes a data directory of its own making when etcd stops, so the data moves out first.
	live, backup := filepath.Join(dir, "live"), filepath.Join(dir, "backup")
	if err := os.Rename(etcd.DataDir, live); err != nil {
		return nil, err
	}
	if err := c.restartEtcd(live, func() error { return os.CopyFS(backup, os.DirFS(live)) }); err != nil {
		return nil, err
	}
	return func() error {
		var etcdErr error
		err := c.RestartAPIServer(func() {
			etcdErr = c.restartEtcd(live, func() error { return errors.Join(os.RemoveAll(live), os.CopyFS(live, os.DirFS(backup))) })
		})
		return errors.Join(etcdErr, err)
	}, nil
}

func (c *ControlPlane) restartEtcd(dataDir string, whileDown func() error) error {
	etcd := c.env.ControlPlane.Etcd
	if err := etcd.Stop(); err != nil {
		return err
	}
	if err := whileDown(); err != nil {
		return err
	}
	etcd.DataDir = dataDir
	return etcd.Start()
}
