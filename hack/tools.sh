#!/usr/bin/env bash
# Puts the named programs into bin/tools: from PATH, else from conda-forge or Debian, else from their makers' releases.
set -euo pipefail

tools=$(cd "$(dirname "$0")/.." && pwd)/bin/tools
os=$(go env GOHOSTOS)
arch=$(go env GOHOSTARCH)
kubernetes=1.34.3 etcd=3.6.5 helm=4.2.0 prometheus=3.5.0 victoria=1.79.5 golangci=2.12.2

conda_package() {
  case $1 in
    kube-apiserver) echo "kubernetes-server=$kubernetes" ;;
    kubectl) echo "kubernetes-client=$kubernetes" ;;
    helm) echo "kubernetes-helm=$helm" ;;
    golangci-lint) echo "golangci-lint=$golangci" ;;
    etcd | prometheus) echo "$1" ;;
    promtool) ;; # Its prometheus package leaves it out.
    prometheus-native) ;; # A Prometheus with native histograms, which its package is too old for.
    victoria-metrics) ;;
    *) echo "hack/tools.sh: unknown program $1" >&2 && return 1 ;;
  esac
}

debian_package() {
  case $1 in
    promtool | prometheus-native) echo prometheus ;;
    victoria-metrics) echo "$1" ;;
  esac
}

# Installing Debian's package would also start a server, so it is only unpacked. Lists of its own need no root.
unpack_debian() (
  apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$tools/debian/lists" -o Dir::Cache="$tools/debian/lists")
  mkdir -p "$tools/debian/lists/partial" && cd "$tools/debian" && "${apt[@]}" update && "${apt[@]}" download "$1" &&
    dpkg-deb --fsys-tarfile "$1"_*.deb | tar -x "./usr/bin/$2" && rm "$1"_*.deb
)

# unpack URL MEMBER takes one file out of a release archive.
unpack() { curl -fsSL "$1" | tar -xzO "$2"; }

release() {
  local name
  case $1 in
    kube-apiserver | kubectl) curl -fsSL "https://dl.k8s.io/release/v$kubernetes/bin/$os/$arch/$1" ;;
    helm) unpack "https://get.helm.sh/helm-v$helm-$os-$arch.tar.gz" "$os-$arch/helm" ;;
    etcd)
      name=etcd-v$etcd-$os-$arch
      unpack "https://github.com/etcd-io/etcd/releases/download/v$etcd/$name.tar.gz" "$name/etcd"
      ;;
    prometheus | prometheus-native | promtool)
      name=prometheus-$prometheus.$os-$arch
      unpack "https://github.com/prometheus/prometheus/releases/download/v$prometheus/$name.tar.gz" "$name/${1%-native}"
      ;;
    victoria-metrics)
      name=$1-$os-$arch-v$victoria
      unpack "https://github.com/VictoriaMetrics/VictoriaMetrics/releases/download/v$victoria/$name.tar.gz" "$1-prod"
      ;;
    golangci-lint)
      name=golangci-lint-$golangci-$os-$arch
      unpack "https://github.com/golangci/golangci-lint/releases/download/v$golangci/$name.tar.gz" "$name/golangci-lint"
      ;;
  esac
}

mkdir -p "$tools"
for program in "$@"; do
  [ -x "$tools/$program" ] && continue
  package=$(conda_package "$program")
  debian=$(debian_package "$program")
  rm -f "$tools/$program"
  if found=$(command -v "$program"); then
    ln -s "$found" "$tools/$program"
  elif [ -n "$debian" ] && command -v apt-get >/dev/null && echo "Fetching $program from Debian" &&
    unpack_debian "$debian" "${program%-native}"; then
    ln -s "debian/usr/bin/${program%-native}" "$tools/$program"
  elif [ -n "$package" ] && command -v micromamba >/dev/null && echo "Fetching $program from conda-forge" &&
    micromamba create -y -q -p "$tools/conda/$program" -c conda-forge "$package" >/dev/null; then
    ln -s "conda/$program/bin/$program" "$tools/$program"
  elif echo "Fetching $program from its makers" && release "$program" >"$tools/$program.part"; then
    chmod +x "$tools/$program.part"
    mv "$tools/$program.part" "$tools/$program"
  else
    rm -f "$tools/$program.part"
    echo "Cannot fetch $program: install it on PATH, or install micromamba." >&2
    exit 1
  fi
done
