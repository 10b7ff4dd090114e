package web

import (
	"net/http"

	"github.com/bloomery-dev/bloomery/internal/access"
)

// servePage never refuses with 403, which a gateway would take for a stop.
func (s *Server) servePage(w http.ResponseWriter, r *http.Request) {
	if err := access.FromContext(r.Context()).Grant().Admit(access.Page(r.URL.Path)); err != nil {
		w.Header().Set("WWW-Authenticate", `Bearer realm="bloomery"`)
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	s.Pages.ServeHTTP(heldWriter{w, connOf(r.Context())}, r)
}
