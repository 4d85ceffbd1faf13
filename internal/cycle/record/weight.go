package record

import (
	"cmp"
	"math"
	"reflect"
	"strings"
	"sync"

	jsoniter "github.com/json-iterator/go"
)

// weigh estimates the bytes that decoding valid JSON into a type would take, strings aside. The length of the text
// says too little: the two bytes "0," become a whole element of any list, even where they are an error.
func weigh(plain []byte, into reflect.Type) int {
	s := scale{text: jsoniter.ParseBytes(jsoniter.ConfigDefault, plain)}
	s.add(into)
	if s.text.Error != nil {
		return math.MaxInt
	}
	return s.bytes
}

type scale struct {
	text  *jsoniter.Iterator
	bytes int
}

type field struct {
	name string
	reflect.Type
}

// add weighs the next value of the text.
func (s *scale) add(t reflect.Type) {
	// Lists and maps keep up to as much room spare as they use.
	const spare = 2
	switch next := s.text.WhatIsNext(); {
	case t.Kind() == reflect.Pointer:
		s.bytes += int(t.Elem().Size())
		s.add(t.Elem())
	case t.Kind() == reflect.Slice && next == jsoniter.ArrayValue:
		s.text.ReadArrayCB(func(*jsoniter.Iterator) bool {
			s.bytes += spare * int(t.Elem().Size())
			s.add(t.Elem())
			return true
		})
	case t.Kind() == reflect.Map && next == jsoniter.ObjectValue:
		s.text.ReadMapCB(func(*jsoniter.Iterator, string) bool {
			s.bytes += spare * int(t.Key().Size()+t.Elem().Size())
			s.add(t.Elem())
			return true
		})
	case t.Kind() == reflect.Struct && next == jsoniter.ObjectValue:
		s.text.ReadMapCB(func(_ *jsoniter.Iterator, name string) bool {
			s.add(typeOf(t, name))
			return true
		})
	default:
		s.text.Skip()
	}
}

// typeOf finds a field as encoding/json does. One that is unknown takes no room.
func typeOf(t reflect.Type, name string) reflect.Type {
	for _, f := range fieldsOf(t) {
		if strings.EqualFold(f.name, name) {
			return f.Type
		}
	}
	return reflect.TypeFor[struct{}]()
}

// knownFields has the result of fieldsOf for each type, as every load and save of a record asks for the same ones.
var knownFields sync.Map

func fieldsOf(t reflect.Type) (fields []field) {
	if known, found := knownFields.Load(t); found {
		return known.([]field)
	}
	for _, f := range reflect.VisibleFields(t) {
		tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.IsExported() && (tag != "" || !f.Anonymous) {
			fields = append(fields, field{cmp.Or(tag, f.Name), f.Type})
		}
	}
	knownFields.Store(t, fields)
	return fields
}
