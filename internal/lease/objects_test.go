package lease

import (
	"fmt"
	"testing"
	"testing/synctest"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestEachWriteOfTheLeaseSaysWhatIsUnvouched(t *testing.T) {
	deployment, managed, other := types.NamespacedName{Namespace: "a", Name: "a"}, types.NamespacedName{Name: "a"}, types.NamespacedName{Namespace: "b", Name: "b"}
	var many []types.NamespacedName
	for i := range maxNamed + 1 {
		many = append(many, types.NamespacedName{Namespace: "fleet", Name: fmt.Sprint(i)})
	}
	synctest.Test(t, func(t *testing.T) {
		hub := &slowHub{}
		lock := newLock(hub, "spokewatch", mustScope(t, "", "", ""), "me")
		expect := func(err error, annotation string, want [3]bool) {
			t.Helper()
			objects := Parse(hub.lease).Unvouched
			got, found := hub.lease.Annotations[wellknown.LeaseAnnotationUnvouched]
			if has := [3]bool{objects.Has(deployment), objects.Has(managed), objects.Has(other)}; err != nil || has != want || got != annotation || found != (got != "") {
				t.Errorf("the Lease says %q and has %v, want %q and %v; error %v", got, has, annotation, want, err)
			}
		}
		// An agent that has yet to say vouches for nothing.
		expect(lock.Create(t.Context(), recordOf("me")), "*,*/*", [3]bool{true, true, true})
		for _, test := range []struct {
			keys       []types.NamespacedName
			annotation string
			want       [3]bool
		}{
			{[]types.NamespacedName{other, managed}, "a,b/b", [3]bool{false, true, true}},
			{[]types.NamespacedName{deployment}, "a/a", [3]bool{true, false, false}},
			{many, "*/*", [3]bool{true, false, true}},
			{nil, "", [3]bool{}},
		} {
			lock.Unvouched = func() Objects { return ObjectsOf(test.keys) }
			expect(lock.Update(t.Context(), recordOf("me")), test.annotation, test.want)
		}
	})
}
