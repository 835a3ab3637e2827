package decide

import (
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/pkg/report"
)

// Credentials are near their end in the last tenth of their life. Tools that rotate them do so
// earlier than that, so a rotation that works is never reported.
const (
	maxWarning = 30 * 24 * time.Hour
	// warningIfAgeless is for credentials that do not say when they were issued.
	warningIfAgeless = 24 * time.Hour
)

// Validity is when credentials were issued and when they expire. Either is zero if they do not say.
type Validity struct{ From, Until time.Time }

// noteCredentials puts the end of the credentials in the report once it is near.
func (d *draft) noteCredentials(next *report.Report) {
	valid := d.Credentials
	if valid.Until.IsZero() {
		if d.Undialled.State != "" {
			next.CredentialsExpire = time.Time{}
		}
		return
	}
	warning := warningIfAgeless
	if !valid.From.IsZero() {
		warning = min(valid.Until.Sub(valid.From)/10, maxWarning)
	}
	next.CredentialsExpire = time.Time{}
	if warnAt := valid.Until.Add(-warning); d.now.Before(warnAt) {
		d.lookAgainAt(warnAt)
		return
	}
	next.CredentialsExpire = valid.Until.UTC().Truncate(time.Second)
	d.lookAgainAt(valid.Until)
	cause := "The credentials expired at " + next.CredentialsExpire.Format(time.RFC3339) + ". "
	if next.State == report.Unauthorized && !d.now.Before(valid.Until) && !strings.HasPrefix(next.Message, cause) {
		next.Message = cause + next.Message
	}
}
