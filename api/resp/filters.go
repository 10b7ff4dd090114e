package resp

import (
	"slices"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

const errNotFound = "ERR not found"

// create reports false if there is a filter of that name already, with whatever settings.
func (c *conn) create(name []byte, size sizing) (created bool, err error) {
	_, created, err = c.node.Create(c.calls, string(name), &pb.Settings{Capacity: uint64(size.capacity), ErrorRate: &size.errorRate}, false)
	if hasReason(err, pb.Reason_REASON_FILTER_CONFLICT) {
		return false, nil
	}
	return created, err
}

func (c *conn) reserveFilter(args [][]byte) {
	size, err := parseReserve(args[2:])
	if err != nil {
		c.out.error(err.Error())
		return
	}
	switch created, err := c.create(args[1], size); {
	case err != nil:
		c.out.failure(err)
	case created:
		c.out.ok()
	default:
		c.out.error("ERR item exists")
	}
}

func (c *conn) insert(args [][]byte) {
	if size, keys, err := parseInsert(args[2:]); err != nil {
		c.fail(err.Error())
	} else {
		c.add(args[1], keys, true, size)
	}
}

func (c *conn) card(args [][]byte) {
	if info, err := c.node.Get(c.calls, string(args[1])); err == nil || (c.compat && notFound(err)) {
		c.out.integer(int64(info.GetKeys()))
	} else {
		c.failOn(string(args[1]), err)
	}
}

type infoField struct {
	option, label string
	value         uint64
}

func (c *conn) filterInfo(args [][]byte) {
	info, err := c.node.Get(c.calls, string(args[1]))
	if notFound(err) {
		c.out.error(errNotFound)
		return
	} else if err != nil {
		c.out.failure(err)
		return
	}
	fields := []infoField{
		{"capacity", "Capacity", info.GetSettings().GetCapacity()},
		{"size", "Size", info.GetMemoryBytes()},
		{"filters", "Number of filters", uint64(info.GetLayers())},
		{"items", "Number of items inserted", info.GetKeys()},
		// Clients need a number here, though filters grow by a rule of their own.
		{"expansion", "Expansion rate", defaultExpansion},
	}
	if len(args) == 3 {
		if fields = slices.DeleteFunc(fields, func(f infoField) bool { return f.option != word(args[2]) }); len(fields) == 0 {
			c.out.error("Invalid information value")
			return
		}
		if !c.out.resp3 {
			c.out.array(1)
			c.out.integer(int64(fields[0].value))
			return
		}
	}
	c.out.pairs(len(fields))
	for _, field := range fields {
		c.out.status(field.label)
		c.out.integer(int64(field.value))
	}
}

func (c *conn) del(args [][]byte) {
	c.countFilters(args[1:], func(name string) error { return c.node.Drop(c.calls, name) })
}

func (c *conn) exists(args [][]byte) {
	c.countFilters(args[1:], func(name string) error {
		_, err := c.node.Get(c.calls, name)
		return err
	})
}

// countFilters replies with how many of the names visit found. It finds none that a filter cannot have.
func (c *conn) countFilters(names [][]byte, visit func(name string) error) {
	if slices.ContainsFunc(names, func(name []byte) bool { return !c.allow(view(name)) }) {
		return
	}
	var found int64
	for _, name := range names {
		if err := visit(string(name)); err == nil {
			found++
		} else if !notFound(err) && !hasReason(err, pb.Reason_REASON_INVALID_ARGUMENT) {
			c.out.failure(err)
			return
		}
	}
	c.out.integer(found)
}
