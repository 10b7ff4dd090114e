//go:build e2e && linux

// Package faults tests real server processes under kills, power cuts, failing
// and full disks, and partitions. The tests of disks mount file systems, which
// takes root.
//
// BLOOMERY_TEST_SEED repeats a run's choices, though not its timing. These
// variables make the runs longer:
//
//	BLOOMERY_TEST_KILLS           kills of a single server
//	BLOOMERY_TEST_POWER_CUTS      power cuts at random moments
//	BLOOMERY_TEST_IO_FAULTS       faults at one I/O step after another
//	BLOOMERY_TEST_FULL_DISKS      times that the disk fills up
//	BLOOMERY_TEST_CLUSTER_FAULTS  faults of three nodes
//	BLOOMERY_TEST_CLUSTER_DISKS   faults of three nodes' disks
package faults
