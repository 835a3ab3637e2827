package spread

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
)

func TestHashIgnoresFieldsThatANewerTypeGains(t *testing.T) {
	type older struct {
		Image string `json:"image"`
		Port  int    `json:"port"`
	}
	type Moved struct {
		Port int `json:"port"`
	}
	type newer struct {
		Flag     bool `json:"flag"`
		Moved    `json:",inline"`
		Nested   older             `json:"nested"`
		Pointer  *older            `json:"pointer"`
		List     []string          `json:"list"`
		Quantity resource.Quantity `json:"quantity"`
		Renamed  string            `json:"image"`
	}
	before, beforeErr := hashSetFields(&older{Image: "web", Port: 80})
	after, afterErr := hashSetFields(&newer{Renamed: "web", Moved: Moved{Port: 80}, List: []string{}})
	if beforeErr != nil || afterErr != nil || before != after {
		t.Errorf("got %q (%v) and %q (%v)", before, beforeErr, after, afterErr)
	}
	if used, _ := hashSetFields(&newer{Renamed: "web", Moved: Moved{Port: 80}, Flag: true}); used == before {
		t.Error("setting a new field did not change the hash")
	}
}
