// Package loads runs the command line's loads and pauses against real databases and servers.
package loads
