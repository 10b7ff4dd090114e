// Package status tests the status page in Chromium, and the metrics and alert rules with promtool.
package status
