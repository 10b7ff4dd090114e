package web

import (
	"context"
	"log"
	"log/slog"
	"time"

	"golang.org/x/time/rate"
)

// quietHandler thins out net/http's log, in which each failed handshake has a line.
type quietHandler struct {
	slog.Handler
	lines *rate.Limiter
}

func errorLog(logger *slog.Logger) *log.Logger {
	return slog.NewLogLogger(quietHandler{logger.Handler(), rate.NewLimiter(rate.Every(10*time.Second), 10)}, slog.LevelWarn)
}

func (h quietHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.Handler.Enabled(ctx, level) && h.lines.Allow()
}
