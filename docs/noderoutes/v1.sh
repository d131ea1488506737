#!/bin/bash
# Routes each other node's pod range by way of that node.
curl -sSN "$API/api/v1/nodes?watch" |
	jq -r --unbuffered '[.type, (.object | .metadata.name, .spec.podCIDR, .status.addresses[0].address)] | @tsv' |
	while read -r event node range address; do
		[[ $node == "$HOSTNAME" ]] && continue
		case $event in
		DELETED) ip route del "$range" ;;
		*) ip route replace "$range" via "$address" ;;
		esac
	done
