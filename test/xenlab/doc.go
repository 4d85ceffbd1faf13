// Package xenlab tests the operator together with the Xen agent.
//
// With the build tag xen, a real Xen boots under QEMU's emulation, from images that build.sh makes:
// a dom0 and guests that live in memory, with no disks, and no network but dom0's way to the API server.
package xenlab
