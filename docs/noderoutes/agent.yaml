name: noderoutes
binary: ./v1.sh
needs: [curl, jq, ip]
env:
  API: ${api}
cni:
  text: |
    {
      "cniVersion": "1.0.0", "name": "pods", "type": "bridge", "isDefaultGateway": true,
      "ipam": {"type": "host-local", "subnet": "${podCIDR}"}
    }
