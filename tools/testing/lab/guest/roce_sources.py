# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""roce_sources.py INTERFACE TCP-PORT

Tells each caller the Ethernet sources of the RoCEv2 packets that came since the call before.
"""

import select
import socket
import sys

ETH_P_IP = 0x0800
ROCE_PORT = (4791).to_bytes(2, "big")

interface, port = sys.argv[1:]
tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
tap.bind((interface, ETH_P_IP))
listener = socket.create_server(("", int(port)))
sources = set()

while True:
    ready, _, _ = select.select([tap, listener], [], [])
    if tap in ready:
        packet, (*_, source) = tap.recvfrom(64)
        if packet[9] == socket.IPPROTO_UDP and packet[22:24] == ROCE_PORT:
            sources.add(source.hex(":"))
        continue
    with listener.accept()[0] as caller:
        caller.sendall("".join(f"{source}\n" for source in sorted(sources)).encode())
    sources.clear()
