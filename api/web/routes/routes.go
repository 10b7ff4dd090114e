// Package routes holds what is generated from http.yaml: the handlers that turn
// HTTP requests into RPCs, and their OpenAPI file.
package routes

import _ "embed" // for OpenAPI

// OpenAPI describes the routes, in OpenAPI 2.0.
//
//go:embed openapi.swagger.json
var OpenAPI []byte
