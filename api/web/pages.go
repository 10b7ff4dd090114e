package web

import (
	"net/http"

	"github.com/bloomery-dev/bloomery/internal/access"
)

// servePage never refuses with 403, which a gateway would take for a stop.
func (s *Server) servePage(w http.ResponseWriter, r *http.Request) {
	w = heldWriter{w, connOf(r.Context())}
	if err := access.FromContext(r.Context()).Grant().Admit(access.Page(r.URL.Path)); err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	s.Pages.ServeHTTP(w, r)
}
