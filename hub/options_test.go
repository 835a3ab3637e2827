package hub

import (
	"testing"
	"time"
)

func TestDefaultsNoticeRevokedCredentialsWithinFiveMinutes(t *testing.T) {
	options := DefaultOptions()
	if worst := options.RefreshInterval + options.UnreachableAfter + options.ClusterWriteInterval; options.validate() != nil || worst > 5*time.Minute {
		t.Errorf("the worst case is %s; validation says %v", worst, options.validate())
	}
}
