# Needs Debian 12 on amd64 with qemu-system-x86, cpio and xz-utils, which root gets installed.
.PHONY: e2e-xen
e2e-xen: build tools ## Tune real guests on a real Xen, under QEMU.
	test/xenlab/build.sh bin/xenlab
	go test -tags xen -count 1 -timeout 40m -v -run TestRealXen ./test/xenlab/

.PHONY: e2e-xen-hvm
e2e-xen-hvm: build tools ## Resize an HVM guest there. It is slow to boot, so CI leaves it out.
	test/xenlab/build.sh bin/xenlab
	go test -tags xen -count 1 -timeout 40m -v -run TestRealHVM ./test/xenlab/
