package apiproxy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// The numbers of the fields, by the message of Kubernetes that has them.
const (
	unknownTypeMeta, unknownRaw                                 = 1, 2
	typeMetaAPIVersion, typeMetaKind                            = 1, 2
	objectMetadata                                              = 1
	metaName, metaNamespace, metaResourceVersion                = 1, 3, 6
	listMetadata, listItems                                     = 1, 2
	listMetaResourceVersion, listMetaContinue                   = 2, 3
	watchEventType, watchEventObject                            = 1, 2
	rawExtensionRaw                                             = 1
	statusStatus, statusMessage, statusReason, statusStatusCode = 2, 3, 4, 6
)

// The wire types of protobuf.
const wireVarint, wireFixed64, wireBytes, wireFixed32 = 0, 1, 2, 5

// magic precedes an object, which is wrapped in a message called Unknown.
const magic = "k8s\x00"

var errProtobuf = errors.New("malformed protobuf")

// message has the length-delimited fields of a protobuf message. A part that cannot be
// read is empty, and sets the error that all parts of the outermost message share.
type message struct {
	fields map[uint64][][]byte
	err    *error
}

func parseMessage(data []byte, err *error) message {
	m := message{map[uint64][][]byte{}, err}
	for len(data) > 0 {
		tag, n := binary.Uvarint(data)
		data = data[max(n, 0):]
		value, width := binary.Uvarint(data)
		var size uint64
		switch tag & 7 {
		case wireVarint:
		case wireBytes:
			size = value
		case wireFixed64:
			width = 8
		case wireFixed32:
			width = 4
		default:
			width = 0
		}
		if n <= 0 || width <= 0 || width > len(data) || size > uint64(len(data)-width) {
			*err = errProtobuf
			return message{err: err}
		}
		if data = data[width:]; tag&7 == wireBytes {
			m.fields[tag>>3] = append(m.fields[tag>>3], data[:size])
		}
		data = data[size:]
	}
	return m
}

func (m message) bytes(number uint64) []byte {
	if values := m.fields[number]; len(values) > 0 {
		return values[len(values)-1]
	}
	return nil
}

func (m message) text(number uint64) string   { return string(m.bytes(number)) }
func (m message) child(number uint64) message { return parseMessage(m.bytes(number), m.err) }

func (m message) metadata() metadata {
	meta := m.child(objectMetadata)
	return metadata{objectKey{meta.text(metaNamespace), meta.text(metaName)}, parseRevision(meta.text(metaResourceVersion))}
}

func unwrap(data []byte, err *error) message {
	data, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok {
		*err = errProtobuf
	}
	return parseMessage(data, err).child(unknownRaw)
}

func field[T ~string | ~[]byte](number uint64, value T) []byte {
	return append(binary.AppendUvarint(binary.AppendUvarint(nil, number<<3|wireBytes), uint64(len(value))), []byte(value)...)
}

type protobufEncoding struct{}

func (protobufEncoding) object(data []byte) (meta metadata, err error) {
	meta = unwrap(data, &err).metadata()
	return meta, err
}

func (protobufEncoding) page(data []byte) (l page, err error) {
	list := unwrap(data, &err)
	meta := list.child(listMetadata)
	l.revision, l.continued = parseRevision(meta.text(listMetaResourceVersion)), meta.text(listMetaContinue) != ""
	for _, item := range list.fields[listItems] {
		l.items = append(l.items, parseMessage(item, &err).metadata())
	}
	return l, err
}

func (protobufEncoding) frames(r io.Reader) func() (frame, error) {
	return func() (f frame, err error) {
		var size uint32
		if err := binary.Read(r, binary.BigEndian, &size); err != nil {
			return f, err
		}
		data := make([]byte, size)
		if _, err := io.ReadFull(r, data); err != nil {
			return f, err
		}
		event := parseMessage(data, &err)
		f = frame{frameType(event.text(watchEventType)), event.child(watchEventObject).bytes(rawExtensionRaw)}
		return f, err
	}
}

func (protobufEncoding) encode(f frame) []byte {
	event := slices.Concat(field(watchEventType, f.kind), field(watchEventObject, field(rawExtensionRaw, f.object)))
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(event))), event...)
}

func (protobufEncoding) status(f failure) []byte {
	typeMeta := slices.Concat(field(typeMetaAPIVersion, "v1"), field(typeMetaKind, "Status"))
	status := slices.Concat(field(statusStatus, "Failure"), field(statusMessage, f.message), field(statusReason, f.reason),
		binary.AppendUvarint([]byte{statusStatusCode<<3 | wireVarint}, uint64(f.code)))
	return slices.Concat([]byte(magic), field(unknownTypeMeta, typeMeta), field(unknownRaw, status))
}
