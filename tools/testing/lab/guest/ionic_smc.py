# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ionic_smc.py [SERVER]: echoes checked data over SMC-R version 2, as the server or the client."""

import random
import socket
import struct
import sys

AF_SMC, PORT, ROUNDS, SIZE = 43, 4100, 10, 65536
NETLINK_GENERIC, REQUEST_AND_ACK = 16, 5
CONTROLLER, GET_FAMILY, FAMILY_ID, FAMILY_NAME = 16, 3, 1, 2
ADD_ENTERPRISE_ID, ENTERPRISE_ID = 10, 1


def ask_kernel(family, command, attribute, text):
    value = text.encode() + b"\0"
    body = struct.pack("BBxxHH", command, 1, 4 + len(value), attribute) + value
    body += bytes(-len(body) % 4)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC) as netlink:
        netlink.send(struct.pack("IHHII", 16 + len(body), family, REQUEST_AND_ACK, 0, 0) + body)
        return netlink.recv(4096)[16:]


def join_enterprise():
    """Version 2 connects only hosts that have one of these names in common."""
    attributes = ask_kernel(CONTROLLER, GET_FAMILY, FAMILY_NAME, "SMC_GEN_NETLINK")[4:]
    while (header := struct.unpack_from("HHH", attributes))[1] != FAMILY_ID:
        attributes = attributes[(header[0] + 3) & ~3 :]
    answer = ask_kernel(header[2], ADD_ENTERPRISE_ID, ENTERPRISE_ID, "WEFT".ljust(32))
    assert answer[:4] == bytes(4)


def smc_socket():
    """Python knows the addresses only of the families that it has heard of."""
    return socket.socket(socket.AF_INET, socket.SOCK_STREAM, 0, socket.socket(AF_SMC).detach())


join_enterprise()
peer = smc_socket()
is_client = len(sys.argv) > 1
if is_client:
    peer.connect((sys.argv[1], PORT))
else:
    peer.bind(("", PORT))
    peer.listen()
    peer, _ = peer.accept()

for seed in range(ROUNDS):
    data = random.Random(seed).randbytes(SIZE)
    if is_client:
        peer.sendall(data)
    assert peer.recv(SIZE, socket.MSG_WAITALL) == data
    if not is_client:
        peer.sendall(data)
