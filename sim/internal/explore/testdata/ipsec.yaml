cluster: {nodes: [a], ipsec: true}
