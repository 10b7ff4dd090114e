// Package resp tests the RESP port with real Redis clients. It needs redis-cli, node and npm on PATH.
package resp
