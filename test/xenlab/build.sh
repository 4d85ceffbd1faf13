#!/usr/bin/env bash
# Builds the lab's boot images in DIR from Debian 12's packages, which are unpacked, not installed:
# xen, vmlinux and dom0.cpio, which holds the guests' image and config files, and hvm.cpio, which adds to dom0.
set -euo pipefail

[ $# -eq 1 ] || { echo "usage: $0 DIR" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd -P)
mkdir -p "$1"
out=$(cd "$1" && pwd -P)
pkg=$out/pkg
qemu=usr/libexec/xen-qemu-system-i386

die() { echo "xenlab: $*" >&2; exit 1; }

# Root gets the lab's own programs installed; anyone else is told how.
check_programs() {
  local packages=(qemu-system-x86 cpio xz-utils)
  command -v apt-get >/dev/null || die "the lab needs Debian 12 on amd64"
  if ! hash qemu-system-x86_64 cpio xz 2>/dev/null; then
    [ "$(id -u)" = 0 ] || die "run: sudo apt-get install --no-install-recommends ${packages[*]}"
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${packages[@]}" >/dev/null
  fi
}

# The libraries are listed one by one, as the full closure would add Python, udev and systemd.
download() {
  local kernel
  # Not the cloud kernel, which cannot be dom0.
  kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2; exit}')
  apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$kernel" busybox-static qemu-system-xen \
    xen-hypervisor-4.17-amd64 xen-utils-4.17 xen-utils-common xenstore-utils libxenmisc4.17 \
    libxencall1 libxendevicemodel1 libxenevtchn1 libxenforeignmemory1 libxengnttab1 libxenhypfs1 \
    libxenstore4 libxentoolcore1 libxentoollog1 libc6 libgcc-s1 libyajl2 libuuid1 liblzma5 libzstd1 zlib1g
}

unpack() {
  local deb vmlinuz offset
  rm -rf "$out/debs" "$pkg"
  mkdir -p "$out/debs" "$pkg"
  cd "$out/debs"
  download 2>/dev/null || { apt-get -qq update && download; } ||
    die "cannot download Debian 12's Xen 4.17; run apt-get update on Debian 12 for amd64"
  for deb in *.deb; do
    case $deb in
    linux-image-*)
      dpkg --fsys-tarfile "$deb" | tar -x -C "$pkg" --wildcards './boot/vmlinuz-*' '*/drivers/xen/*' \
        '*/drivers/virtio/*' '*/virtio_net.ko' '*failover.ko' '*/9p/*' '*/fscache.ko' '*/netfs.ko' ;;
    *) dpkg -x "$deb" "$pkg" ;;
    esac
  done
  cd "$out"
  rm -r debs
  # QEMU's multiboot loader cannot read a gzipped Xen.
  gzip -dc "$pkg/boot/xen-4.17-amd64.gz" >xen
  # The kernel is unpacked once here, instead of under emulation for each domain.
  vmlinuz=$(echo "$pkg"/boot/vmlinuz-*)
  offset=$(LC_ALL=C grep -m1 -abo $'\xfd7zXZ' "$vmlinuz" | cut -d: -f1 | sed -n 1p)
  xz -dc --single-stream < <(tail -c +$((offset + 1)) "$vmlinuz") >vmlinux.part
  mv vmlinux.part vmlinux
}

# skeleton NAME LIBRARY... lays out a root with the files of the folder NAME, busybox and xenstore's tools.
skeleton() {
  local root=$out/$1 name
  rm -rf "$root"
  cp -r "$here/$1" "$root"
  shift
  mkdir -p "$root"/{bin,dev,etc,lib/x86_64-linux-gnu,lib64,proc,run,sys,tmp,usr/bin,var/log}
  ln -s ../run "$root/var/run"
  cp "$pkg/bin/busybox" "$root/bin/"
  for name in $("$pkg/bin/busybox" --list); do
    [ -e "$root/bin/$name" ] || ln -s busybox "$root/bin/$name"
  done
  cp -a "$pkg"/usr/bin/xenstore* "$root/usr/bin/"
  cp "$pkg/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" "$root/lib64/"
  for name in libc libxenstore libxentoolcore "$@"; do
    find "$pkg/lib/x86_64-linux-gnu" "$pkg/usr/lib/x86_64-linux-gnu" -maxdepth 1 \
      -name "$name.so.*" -exec cp -a -t "$root/lib/x86_64-linux-gnu" {} +
  done
  echo 'root:x:0:0::/:/bin/sh' >"$root/etc/passwd"
}

pack() { (cd "$out/$1" && find . | cpio --quiet -o -H newc -R 0:0) >"$out/$1.cpio"; }

build_guest() {
  skeleton guest
  cp "$here/../../config/xen/cotuner-guest-reporter" "$out/guest/usr/bin/"
  pack guest
}

build_dom0() {
  local root=$out/dom0 tools=usr/lib/xen-4.17/bin
  skeleton dom0 'libxen*' libxlutil libm libgcc_s libyajl libuuid liblzma libzstd libz
  mkdir -p "$root"/{$tools,guest,lib/modules,share,usr/sbin,var/lib/xen,var/lib/xenstored,var/lock,var/log/xen}
  cp "$pkg/$tools"/{xl,xenstored,xenconsoled,xen-init-dom0,libxl-save-helper} "$root/$tools/"
  # As on Debian, /usr/sbin/xl is a shell wrapper that picks the Xen version.
  cp -a "$pkg/usr/lib/xen-common" "$root/usr/lib/"
  cp -a "$pkg/usr/sbin/xl" "$root/usr/sbin/"
  cp "$pkg/etc/xen/xl.conf" "$root/etc/xen/"
  ln -s ../../bin/busybox "$root/usr/bin/env"
  find "$pkg/lib/modules" -name '*.ko' -exec cp -t "$root/lib/modules" {} +
  cp "$out/vmlinux" "$out/guest.cpio" "$root/guest/"
  pack dom0
}

# What dom0 needs for an HVM guest. The ROMs and most libraries came with the QEMU that runs the lab.
build_hvm() {
  local root=$out/hvm file
  rm -rf "$root"
  for file in $qemu usr/lib/xen-4.17/boot/hvmloader; do
    install -D "$pkg/$file" "$root/$file"
  done
  for file in seabios/{bios-256k,vgabios-cirrus}.bin qemu/{linuxboot,linuxboot_dma,kvmvapic}.bin qemu/keymaps/en-us; do
    install -D "/usr/share/$file" "$root/usr/share/$file"
  done
  for file in $(ldd "$pkg/$qemu" | awk '$3 ~ /^\// {print $3}'); do
    [ -e "$out/dom0$file" ] || install -D "$file" "$root$file"
  done
  install -D "$pkg"/boot/vmlinuz-* "$root/guest/vmlinuz"
  pack hvm
}

check_programs
[ -f "$out/vmlinux" ] && [ -f "$pkg/$qemu" ] || unpack
build_guest
build_dom0
build_hvm
