package export

func (r *Reader) open(name string) (source, error) { return r.openFile(name) }
