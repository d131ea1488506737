cluster:
  nodes: [a]
  cni:
    config: plugins.conflist
    path: [bin, ../../../../scenarios/own/testdata/cni/bin, /opt/cni/bin, /usr/lib/cni, /usr/libexec/cni]
    overlap: true
