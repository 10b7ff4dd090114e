package sink

// fit is a set of key types that can read the keys.
type fit uint8

const (
	fitInteger fit = 1 << iota
	fitUUID
)

func fitOf(key []byte) fit {
	switch {
	case IsInteger(key):
		return fitInteger
	case IsUUID(key):
		return fitUUID
	}
	return 0
}

// SuggestedKeyType names the key type that suits the column or the keys, if one does.
// It rests on the first few thousand keys and a sample of the others.
func (s *Sink) SuggestedKeyType() string {
	switch {
	case s.declared == Bytes || s.declared == Bytea || s.Binary:
		return ""
	case s.declared == UUID || s.declared == RawUUID || s.fits == fitUUID:
		return "uuid"
	case s.declared == TextCI:
		return "text-ci"
	case s.declared == Integer || s.fits == fitInteger && s.declared != Text:
		return "integer"
	}
	return ""
}
