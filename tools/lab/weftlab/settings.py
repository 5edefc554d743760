# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a guest is told about itself: its variables, and the files that its set-up reads."""

import shlex
from collections.abc import Mapping

from .families import Link
from .plan import MANAGEMENT_NETWORK, MANAGEMENT_SLOT, Node, Plan

HOST_FILES = "/run/weft/host"

# The modules that udev would load for an adapter.
CONSUMERS = ("ib_uverbs", "rdma_ucm")
INFINIBAND_CONSUMERS = ("ib_umad", "ib_ipoib")

# Middleware that cannot use the adapter would pass over TCP, and the test would prove nothing.
# The names with ORTE are for Open MPI 4, and those with PRTE for Open MPI 5.
MIDDLEWARE = {
    "UCX_TLS": "^tcp",
    "FI_PROVIDER": "^tcp,udp,sockets,net,shm,sm2",
    "OMPI_MCA_btl": "^tcp",
    "OMPI_MCA_pml": "ucx",
    "OMPI_MCA_opal_common_ucx_tls": "any",
    "OMPI_MCA_opal_common_ucx_devices": "any",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_orte_default_hostfile": f"{HOST_FILES}/hostfile",
    "PRTE_MCA_prte_default_hostfile": f"{HOST_FILES}/hostfile",
    "OMPI_MCA_rmaps_base_mapping_policy": "node",
    "PRTE_MCA_rmaps_default_mapping_policy": "node",
    "OMPI_MCA_oob_tcp_if_include": f"{MANAGEMENT_NETWORK}.0/24",
}

SSHD_CONFIG = """
HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile /etc/ssh/weft_lab_key.pub
StrictModes no
LogLevel ERROR
Subsystem sftp internal-sftp
SetEnv {}
"""


def consumers(node: Node) -> tuple[str, ...]:
    return CONSUMERS + (INFINIBAND_CONSUMERS if node.has(Link.INFINIBAND) else ())


def environment(plan: Plan, node: Node) -> dict[str, str]:
    """Return the variables of every command, but for those that the guest finds as it comes up."""
    return {
        "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
        "HOME": "/root",
        "USER": "root",
        "LANG": "C.UTF-8",
        "WEFT_NODE": str(node.index),
        "WEFT_NODES": str(len(plan.nodes)),
        "WEFT_CAPABILITIES": " ".join(node.adapters[0].family.capabilities),
        "WEFT_OUTPUT": "/output",
        **MIDDLEWARE,
        **node.adapters[0].family.environment,
    }


def device_environment(name: str, gid_index: str) -> dict[str, str]:
    """UCX hangs if it may use two ports of one adapter, under the kernel's drivers too."""
    return {"WEFT_DEVICE": name, "WEFT_GID_INDEX": gid_index, "UCX_NET_DEVICES": f"{name}:1"}


def sshd_config(variables: Mapping[str, str]) -> str:
    return SSHD_CONFIG.format(" ".join(f'"{name}={value}"' for name, value in variables.items()))


def hostfile(plan: Plan) -> str:
    return "".join(f"{node.name} slots={node.cpus}\n" for node in plan.nodes)


def _hosts(plan: Plan) -> list[str]:
    lines = ["127.0.0.1 localhost", *(f"{peer.address} {peer.name}" for peer in plan.nodes)]
    for peer in plan.nodes:
        for address, suffix in (
            (peer.adapters[0].address, ""),
            (peer.adapters[0].address6, "-ipv6"),
        ):
            if address:
                lines.append(f"{address} rdma{peer.index}{suffix}")
    return lines


def shell_variables(plan: Plan, node: Node) -> str:
    """Return what guest/start and guest/stop work from."""
    values = {
        "address": node.address,
        "management_slot": f"{MANAGEMENT_SLOT:02x}",
        "managed": "yes" if plan.managers else "",
        "ethernet_only": "yes" if node.ethernet_only else "",
    }
    managers = {adapter.name: name for name, adapter in plan.managers.items()}
    arrays = {
        "slots": [f"{adapter.slot:02x}" for adapter in node.adapters],
        "drivers": [adapter.driver for adapter in node.adapters],
        "managers": [managers.get(adapter.name, "") for adapter in node.adapters],
        "unshipped": [
            *(module.module for module in node.unshipped),
            *(name for each in node.adapters if each.in_tree for name in each.in_tree.modules),
        ],
        "modules": [*consumers(node)],
        "addresses": [adapter.address for adapter in node.adapters],
        "addresses6": [adapter.address6 for adapter in node.adapters],
        "hosts": _hosts(plan),
    }
    lines = [f"{name}={shlex.quote(value)}\n" for name, value in values.items()]
    return "".join(lines + [f"{name}=({shlex.join(words)})\n" for name, words in arrays.items()])
