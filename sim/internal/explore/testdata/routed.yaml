cluster: {nodes: [a, b], datapath: false}
