package filter

// Config holds the settings of a filter, which are fixed for its life.
type Config struct {
	Capacity  uint64  // distinct keys that the first layer is sized for
	ErrorRate float64 // the highest share of strangers that may test "maybe"
	KeyType   KeyType
	Seed      uint32 // of the hash; 0 picks a random one
	Salt      uint64 // moves the false positives, and leaves the hashes as they are
}

func (c Config) hasher() Hasher { return Hasher{KeyType: c.KeyType, Seed: c.Seed} }

// start settles the seed and returns the first layer of a new filter.
func (c *Config) start() (*Layer, error) {
	if c.KeyType > UUID {
		return nil, unknownKeyType(c.KeyType.String())
	}
	shape, err := Plan(c.Capacity, c.ErrorRate)
	if err != nil {
		return nil, err
	}
	if c.Seed == 0 {
		c.Seed = NewSeed()
	}
	return NewLayer(shape, layerSalt(c.Salt, 0))
}
