package spread

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// hashSetFields hashes the JSON path and value of each field that is set.
//
// Hashing the JSON itself would not be stable: a new struct field without omitempty shows up there.
// Pruning the JSON would not be exact: it cannot tell runAsUser: 0 or emptyDir: {} from unset.
func hashSetFields[T any](object *T) (string, error) {
	var fields fieldList
	if err := fields.add("", reflect.ValueOf(object).Elem()); err != nil {
		return "", err
	}
	slices.Sort(fields)
	sum := sha256.Sum256([]byte(strings.Join(fields, "\n")))
	return hex.EncodeToString(sum[:10]), nil
}

type fieldList []string

func (l *fieldList) add(path string, value reflect.Value) error {
	if value.IsZero() {
		return nil
	}
	// Quantities, times and int-or-strings are structs with one canonical JSON form.
	if _, custom := reflect.TypeAssert[json.Marshaler](value); custom {
		return l.addLeaf(path, value)
	}
	switch value.Kind() {
	case reflect.Pointer:
		return l.addPresent(path, value.Elem())
	case reflect.Struct:
		for field, fieldValue := range value.Fields() {
			if err := l.add(path+jsonStep(field), fieldValue); err != nil {
				return err
			}
		}
	case reflect.Slice, reflect.Map:
		for key, element := range value.Seq2() {
			if err := l.addPresent(fmt.Sprintf("%s[%q]", path, fmt.Sprint(key)), element); err != nil {
				return err
			}
		}
	default:
		return l.addLeaf(path, value)
	}
	return nil
}

// addPresent records a value whose presence means something even if it is zero.
func (l *fieldList) addPresent(path string, value reflect.Value) error {
	*l = append(*l, path)
	return l.add(path, value)
}

func (l *fieldList) addLeaf(path string, value reflect.Value) error {
	encoded, err := json.Marshal(value.Interface())
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	// A zero quantity is a zero struct or not, depending on whether it was parsed.
	if zero, _ := json.Marshal(reflect.Zero(value.Type()).Interface()); !slices.Equal(encoded, zero) {
		*l = append(*l, path+"="+string(encoded))
	}
	return nil
}

// jsonStep is empty for an inlined struct, so a field may move into one.
func jsonStep(field reflect.StructField) string {
	if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
		return "." + name
	}
	return ""
}
