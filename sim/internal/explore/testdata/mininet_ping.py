"""For each line on standard input: builds three nodes and six pods in Mininet,
pings once across them, tears it all down, and prints "done".

Start it in a network namespace of its own.
"""

import sys

from mininet.net import Mininet

# Mininet.init would raise limits for the whole machine.
Mininet.inited = True


def ping_once():
    net = Mininet(controller=None, build=False)
    underlay = net.addHost("underlay", ip=None)
    pods = []
    try:
        underlay.cmd("ip link add br0 up type bridge")
        for n in (1, 2, 3):
            node = net.addHost(f"n{n}", ip=None)
            uplink = net.addLink(node, underlay)
            underlay.cmd(f"ip link set {uplink.intf2} master br0")
            uplink.intf1.setIP(f"198.18.0.{n}/24")
            node.cmd("echo 1 >/proc/sys/net/ipv4/ip_forward")
            for peer in {1, 2, 3} - {n}:
                node.cmd(f"ip route add 10.{peer}.0.0/16 via 198.18.0.{peer}")
            for p in (1, 2):
                pod = net.addHost(f"n{n}p{p}", ip=None)
                link = net.addLink(pod, node)
                link.intf1.setIP(f"10.{n}.{p}.2/24")
                link.intf2.setIP(f"10.{n}.{p}.1/24")
                pod.cmd(f"ip route add default via 10.{n}.{p}.1")
                pods.append(pod)
        # Debian's mininet does not bring ping. A refused SYN is the same round trip.
        output = pods[0].cmd("LC_ALL=C timeout 5 bash -c ': </dev/tcp/10.3.2.2/9'")
        if "Connection refused" not in output:
            sys.exit(f"the ping failed: {output}")
    finally:
        net.stop()


for _ in sys.stdin:
    ping_once()
    print("done", flush=True)
