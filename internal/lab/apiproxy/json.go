package apiproxy

import (
	"encoding/json"
	"fmt"
	"io"
)

type jsonEncoding struct{}

type jsonMetadata struct{ Name, Namespace, ResourceVersion, Continue string }

func (m jsonMetadata) parse() metadata {
	return metadata{objectKey{m.Namespace, m.Name}, parseRevision(m.ResourceVersion)}
}

type jsonObject struct {
	APIVersion, Kind string
	Metadata         jsonMetadata
}

// rows returns the objects of a Table, and nothing for any other kind.
func (o jsonObject) rows(data []byte) (objects []metadata, err error) {
	if o.Kind != "Table" || o.APIVersion != "meta.k8s.io/v1" && o.APIVersion != "meta.k8s.io/v1beta1" {
		return nil, nil
	}
	var table struct{ Rows []struct{ Object jsonObject } }
	err = json.Unmarshal(data, &table)
	for _, row := range table.Rows {
		objects = append(objects, row.Object.Metadata.parse())
	}
	return objects, err
}

func (jsonEncoding) object(data []byte) (metadata, error) {
	var o jsonObject
	if err := json.Unmarshal(data, &o); err != nil {
		return metadata{}, err
	}
	rows, err := o.rows(data)
	if len(rows) > 0 {
		return rows[0], err
	}
	return o.Metadata.parse(), err
}

func (jsonEncoding) page(data []byte) (page, error) {
	var list struct {
		jsonObject
		Items []jsonObject
	}
	if err := json.Unmarshal(data, &list); err != nil {
		return page{}, err
	}
	items, err := list.rows(data)
	for _, item := range list.Items {
		items = append(items, item.Metadata.parse())
	}
	return page{parseRevision(list.Metadata.ResourceVersion), items, list.Metadata.Continue != ""}, err
}

func (jsonEncoding) frames(r io.Reader) func() (frame, error) {
	decoder := json.NewDecoder(r)
	return func() (frame, error) {
		var f struct {
			Type   frameType
			Object json.RawMessage
		}
		err := decoder.Decode(&f)
		return frame{f.Type, f.Object}, err
	}
}

func (jsonEncoding) encode(f frame) []byte {
	return fmt.Appendf(nil, "{\"type\":%q,\"object\":%s}\n", f.kind, f.object)
}

func (jsonEncoding) status(f failure) []byte {
	message, _ := json.Marshal(f.message)
	return fmt.Appendf(nil, `{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","message":%s,"reason":%q,"code":%d}`,
		message, f.reason, f.code)
}
