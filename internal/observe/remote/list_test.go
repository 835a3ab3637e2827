package remote

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

func listNames(t testing.TB, body io.Reader) (names []string, meta metav1.ListMeta, reason Reason) {
	meta, failure := List(t.Context(), connTo(body), Request{}, func(item *named) *Failure {
		if item.Name == "refused" {
			return &Failure{Reason: InvalidValue}
		}
		names = append(names, item.Name)
		return nil
	})
	return names, meta, reasonOf(failure)
}

func reasonOf(failure *Failure) Reason {
	if failure == nil {
		return ""
	}
	return failure.Reason
}

var lists = map[string]struct {
	body, names, version string
	reason               Reason
}{
	"built in":         {`{"kind":"NodeList","metadata":{"resourceVersion":"7"},"items":[{"name":"a"},{"name":"b"}]}` + "\n", "a b", "7", ""},
	"custom resource":  {`{"apiVersion":"v1","items":[{"name":"a"}],"kind":"EtcdList","metadata":{"resourceVersion":"7"}}`, "a", "7", ""},
	"indented":         {" {\r\n\t\"kind\" : \"List\" , \"n\" : 1 , \"items\" : [ { \"name\" : \"a\" } , { } ] , \"m\" : true } ", "a ", "", ""},
	"syntax in text":   {`{"kind":"List","items":[{"name":"\\"},{"name":"\"}],{["}]}`, `\ "}],{[`, "", ""},
	"managed fields":   {`{"kind":"List","items":[{"managedFields":[{"f:]":{}},[]],"name":"\"managedFields\":[x]"}]}`, `"managedFields":[x]`, "", ""},
	"letter case":      {`{"kind":"List","items":[{"name":"a","Name":"b"}]}`, "a", "", ""},
	"a key twice":      {`{"kind":"List","items":[{"name":"a","name":"b"}]}`, "b", "", ""},
	"not UTF-8":        {"{\"kind\":\"List\",\"items\":[{\"name\":\"a\xff\\ud800\"}]}", "a\ufffd\ufffd", "", ""},
	"empty":            {`{"kind":"List","items":[]}`, "", "", ""},
	"null items":       {`{"kind":"List","items":null}`, "", "", ""},
	"no items":         {`{"kind":"List"}`, "", "", ""},
	"refused":          {`{"kind":"List","items":[{"name":"a"},{"name":"refused"},{"name":"b"}]}`, "a", "", InvalidValue},
	"another kind":     {`{"items":[{"name":"a"}],"kind":"Status","metadata":{"resourceVersion":"7"}}`, "a", "", Garbled},
	"no kind":          {`{}`, "", "", Garbled},
	"no body":          {``, "", "", Garbled},
	"a page of HTML":   {`<html>`, "", "", Garbled},
	"cut short":        {`{"kind":"List","items":[{"name":"a"}`, "a", "", Garbled},
	"more after it":    {`{"kind":"List"}{}`, "", "", Garbled},
	"a missing comma":  {`{"kind":"List","items":[{"name":"a"}{"name":"b"}]}`, "a", "", Garbled},
	"a trailing comma": {`{"kind":"List","items":[{"name":"a"},]}`, "a", "", Garbled},
	"a null item":      {`{"kind":"List","items":[null]}`, "", "", Garbled},
	"a wrong type":     {`{"kind":"List","items":[{"name":1}]}`, "", "", Garbled},
	"items not a list": {`{"kind":"List","items":{}}`, "", "", Garbled},
	"a broken field":   {`{"kind":"List","other":nope}`, "", "", Garbled},
}

func TestList(t *testing.T) {
	for name, test := range lists {
		for _, arrive := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
			names, meta, reason := listNames(t, arrive(strings.NewReader(test.body)))
			if got := strings.Join(names, " "); got != test.names || meta.ResourceVersion != test.version || reason != test.reason {
				t.Errorf("%s: got %q, version %q and %q; want %q, %q and %q", name, got, meta.ResourceVersion, reason, test.names, test.version, test.reason)
			}
		}
	}
}

// FuzzList holds List to a plain decoder: whatever List accepts, it reads as that does.
func FuzzList(f *testing.F) {
	for _, test := range lists {
		f.Add(test.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		names, _, reason := listNames(t, iotest.HalfReader(strings.NewReader(body)))
		// Managed fields are skipped unchecked, and a plain decoder merges repeated keys.
		if reason != "" || strings.Contains(body, "managedFields") && !json.Valid([]byte(body)) || strings.Count(body, `"items"`) > 1 {
			return
		}
		var plain struct {
			Items []named `json:"items"`
		}
		if err := kjson.Unmarshal([]byte(body), &plain); err != nil {
			t.Fatalf("List accepted what is not JSON: %v", err)
		}
		var want []string
		for _, item := range plain.Items {
			want = append(want, item.Name)
		}
		if diff := cmp.Diff(want, names); diff != "" {
			t.Errorf("names (-want +got):\n%s", diff)
		}
	})
}

// BenchmarkListOfNodes reads the metadata of 500 nodes.
func BenchmarkListOfNodes(b *testing.B) {
	pairs := func(format string, count int) string {
		var all []string
		for i := range count {
			all = append(all, fmt.Sprintf(format, i))
		}
		return strings.Join(all, ",")
	}
	node := `{"metadata":{"name":"worker","labels":{` + pairs(`"node.kubernetes.io/label-%d":"value"`, 14) +
		`},"annotations":{` + pairs(`"machineconfiguration.openshift.io/key-%d":"rendered-worker-0123456789abcdef"`, 16) +
		`},"managedFields":[{"manager":"kubelet","fieldsV1":{` + pairs(`"f:machineconfiguration.openshift.io/key-%d":{}`, 45) + `}}]}}`
	page := `{"kind":"List","items":[` + strings.Repeat(node+",", 499) + node + `]}`
	type metadata struct {
		Metadata struct {
			Name   string            `json:"name"`
			Labels map[string]string `json:"labels"`
		} `json:"metadata"`
	}
	b.Run("List", func(b *testing.B) {
		b.SetBytes(int64(len(page)))
		for b.Loop() {
			if _, failure := List(b.Context(), connTo(strings.NewReader(page)), Request{}, func(*metadata) *Failure { return nil }); failure != nil {
				b.Fatal(failure)
			}
		}
	})
	b.Run("plain decoder", func(b *testing.B) {
		b.SetBytes(int64(len(page)))
		for b.Loop() {
			var plain struct {
				Items []metadata `json:"items"`
			}
			if err := kjson.Unmarshal([]byte(page), &plain); err != nil {
				b.Fatal(err)
			}
		}
	})
}
