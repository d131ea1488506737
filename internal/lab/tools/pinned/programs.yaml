# The programs that netchurn can build. NAME.mod and NAME.sum beside this file are the
# go.mod and go.sum of the module NAME. To change a version, copy the two into an empty
# folder under their usual names, run go get and go mod tidy there, and copy them back.
- name: etcd
  version: v3.7.0
  module: kubernetes
  package: go.etcd.io/etcd/server/v3
- name: kube-apiserver
  version: v1.37.3
  module: kubernetes
  package: k8s.io/kubernetes/cmd/kube-apiserver
  ldflags: &kubernetes
    - -X k8s.io/component-base/version.gitVersion=v1.37.3
    - -X k8s.io/component-base/version.gitMajor=1
    - -X k8s.io/component-base/version.gitMinor=37
- name: kube-proxy
  version: v1.37.3
  module: kubernetes
  package: k8s.io/kubernetes/cmd/kube-proxy
  ldflags: *kubernetes
# flannel.mod replaces one dependency, of the Tencent Cloud back end, because the version
# that flannel names can no longer be downloaded.
- name: flanneld
  version: v0.28.11
  module: flannel
  package: github.com/flannel-io/flannel
  ldflags:
    - -X github.com/flannel-io/flannel/pkg/version.Version=v0.28.11
  cgo: true
- name: bridge
  version: v1.10.0
  module: cni
  package: github.com/containernetworking/plugins/plugins/main/bridge
- name: host-local
  version: v1.10.0
  module: cni
  package: github.com/containernetworking/plugins/plugins/ipam/host-local
# kube-router.mod is not tidied, since that would raise the versions that kube-router names.
- name: kube-router
  version: v2.1.0
  module: kube-router
  package: github.com/cloudnativelabs/kube-router/v2/cmd/kube-router
  ldflags:
    - -X github.com/cloudnativelabs/kube-router/v2/pkg/version.Version=v2.1.0
