package remote

import (
	"fmt"
	"strings"
	"testing"
)

func TestQuery(t *testing.T) {
	vector := func(rows, more string) string {
		return `{"status":"success","data":{"resultType":"vector","result":[` + rows + `]}` + more + `}`
	}
	const row = `{"metric":{"name":"a"},"value":[1,"1"]}`
	for body, want := range map[string]string{
		vector("", ""):                                   "0 false ",
		vector(row+","+row, `,"infos":["a"]`):            "2 false ",
		vector(row, `,"warnings":[]`):                    "1 false ",
		vector(row, `,"warnings":["a store is down"]`):   "1 true ",
		vector(row, "") + "{}":                           "1 false Garbled",
		strings.TrimSuffix(vector(row, ""), "]}}"):       "1 false Garbled",
		vector(strings.Repeat("{},", maxValues)+row, ""): "50000 false TooLarge",
		`{}`:                              "0 false Garbled",
		`{"status":"error","error":"no"}`: "0 false Garbled",
		`{"status":"success","data":{"alerts":[]}}`: "0 false Garbled",
	} {
		rows := 0
		warned, failure := Query(t.Context(), connTo(strings.NewReader(body)), Request{}, func(*named) { rows++ })
		if got := fmt.Sprint(rows, warned, " ", reasonOf(failure)); got != want {
			t.Errorf("%.100s gives %q, want %q", body, got, want)
		}
	}
}
