#!/bin/bash
# Every 2 s, deletes the routes to ranges that no node has.
while sleep 2; do
	ranges=$(curl -fsS "$API/api/v1/nodes" | jq -er '.items[].spec.podCIDR') || continue
	ip route show root 10.0.0.0/16 | awk '/via/ {print $1}' | grep -vxF "$ranges" | xargs -rn1 ip route del
done &
exec ./v1.sh
