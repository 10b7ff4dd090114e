package cluster

import (
	"log/slog"

	"go.etcd.io/raft/v3"
)

// newRaftLogger shows Raft's own messages at the debug level. Its panics still
// carry their text.
func newRaftLogger(logger *slog.Logger) raft.Logger {
	return &raft.DefaultLogger{Logger: slog.NewLogLogger(logger.With("from", "raft").Handler(), slog.LevelDebug)}
}
