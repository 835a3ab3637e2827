package remote

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
)

// Query reads the answer to an instant query in Prometheus's API, and hands the labels of each sample to each as it
// arrives. As with List, they count only if it succeeds. warned is true if the answer has warnings, which is how
// Thanos says that some of its stores did not answer.
func Query[Labels any](ctx context.Context, c *Conn, request Request, each func(*Labels)) (warned bool, failure *Failure) {
	a, failure := c.ask(ctx, request)
	if failure != nil {
		return false, failure
	}
	defer a.close()
	var status, resultType string
	var warnings []jsontext.Value
	samples := 0
	readSample := func() error {
		if samples++; samples > maxValues {
			return tooManyValues()
		}
		var sample struct {
			Metric Labels `json:"metric"`
		}
		if err := a.decodeNext((*answer).object, &sample); err != nil {
			return err
		}
		each(&sample.Metric)
		return nil
	}
	err := a.members(map[string]func() error{
		"status":   func() error { return a.decodeNext((*answer).value, &status) },
		"warnings": func() error { return a.decodeNext((*answer).value, &warnings) },
		"data": func() error {
			return a.members(map[string]func() error{
				"resultType": func() error { return a.decodeNext((*answer).value, &resultType) },
				"result":     func() error { return a.items(readSample) },
			})
		},
	})
	switch {
	case err != nil:
	case status != "success" || resultType != "vector":
		err = errGarbled
	default:
		err = a.expectEnd()
	}
	if err != nil {
		return false, a.failure(err)
	}
	return len(warnings) > 0, nil
}

// members reads an object, and passes over the members that have no reader.
func (a *answer) members(readers map[string]func() error) error {
	return a.sequence('{', '}', func() error {
		var key string
		if err := a.decodeNext((*answer).value, &key); err != nil {
			return err
		}
		if err := a.expect(':'); err != nil {
			return err
		}
		if read := readers[key]; read != nil {
			return read()
		}
		return a.decodeNext((*answer).value, new(jsontext.Value))
	})
}
