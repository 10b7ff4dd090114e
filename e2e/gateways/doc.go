// Package gateways tests the files in deploy/ with the real gateways, which must be on PATH.
package gateways
