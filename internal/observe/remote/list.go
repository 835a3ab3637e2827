package remote

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TableType asks for a Table when it is the Accept of a request. List then takes its rows for the items.
const TableType = "application/json;as=Table;g=meta.k8s.io;v=v1"

// List reads one page of a list. It hands each item to each as it arrives, so that a page takes
// only the memory of one item, and stops at the first failure that each returns.
//
// A page can prove to be cut short, or no list at all, after some of its items. What each has
// gathered therefore counts only if List succeeds. each should keep just the facts that it needs,
// and must not block, since its time is the request's.
func List[T any](ctx context.Context, c *Conn, request Request, each func(*T) *Failure) (metav1.ListMeta, *Failure) {
	a, failure := c.ask(ctx, request)
	if failure != nil {
		return metav1.ListMeta{}, failure
	}
	defer a.close()
	items := 0
	meta, err := a.list(request.Accept == TableType, func() error {
		if items++; items > maxValues {
			return tooManyValues()
		}
		item := new(T)
		if err := a.decodeNext((*answer).object, item); err != nil {
			return err
		}
		if failure := each(item); failure != nil {
			return failure
		}
		return nil
	})
	if err != nil {
		return metav1.ListMeta{}, a.failure(err)
	}
	return meta, nil
}

// list insists on a list's kind, since any other JSON object would pass for an empty list. The kind
// of a custom resource's list comes after its items.
func (a *answer) list(tableAsked bool, readItem func() error) (meta metav1.ListMeta, err error) {
	var kind string
	readItems := func() error { return a.items(readItem) }
	err = a.members(map[string]func() error{
		"kind":     func() error { return a.decodeNext((*answer).value, &kind) },
		"metadata": func() error { return a.decodeNext((*answer).value, &meta) },
		"items":    readItems,
		"rows":     readItems,
	})
	switch {
	case err != nil:
		return meta, err
	case !strings.HasSuffix(kind, "List") && (kind != "Table" || !tableAsked):
		return meta, errGarbled
	}
	return meta, a.expectEnd()
}

func (a *answer) items(readItem func() error) error {
	switch next, err := a.peek(); {
	case err != nil:
		return err
	case next == 'n': // An empty list may be written as null.
		return a.decodeNext((*answer).value, new(jsontext.Value))
	}
	return a.sequence('[', ']', readItem)
}

// sequence reads the members of an object or the elements of an array.
func (a *answer) sequence(opening, closing byte, readOne func() error) error {
	if err := a.expect(opening); err != nil {
		return err
	}
	if empty, err := a.take(closing); empty || err != nil {
		return err
	}
	for {
		if err := readOne(); err != nil {
			return err
		}
		if last, err := a.take(closing); last || err != nil {
			return err
		}
		if err := a.expect(','); err != nil {
			return err
		}
	}
}
