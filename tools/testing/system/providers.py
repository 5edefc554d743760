# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Boots that prove one of Weft's providers for a family that has a stock one too."""

from harness import Suite
from rdma_core import passing
from traffic import EVERYTHING, traffic

# What only our providers can run.
OWN = ["rdma/extended", "rdma/history", "rdma/history:extended"]

CHOICE = """
    stock_is_the_default_in_either_order environment_chooses_ours
    ours_serves_where_there_is_no_other one_command_chooses_and_one_goes_back
    a_choice_that_would_lose_the_card_is_undone
""".split()


def with_providers(providers: str) -> str:
    """Goes before a guest script. Each guest's provider is "weft" or "stock"."""
    return f"with-providers.sh {providers} "


def selftests(name: str, options: str, programs: list[str], *, full: bool = True) -> Suite:
    script = with_providers("weft") + " ".join(["provider_selftests.sh", *programs])
    return Suite(f"provider-{name}", f"--selftests {options}", script, programs, full=full)


def choice(family: str, stock: str) -> Suite:
    script = f"provider_choice.sh {stock} weft_{family}"
    options = f"--selftests --node {family} --cpus 1"
    return Suite(f"provider-{family}-choice", options, script, CHOICE, full=True)


def pairing(
    name: str, options: str, drivers: str, providers: str, groups: str = EVERYTHING
) -> Suite:
    groups = f"drivers={drivers} {groups}"
    return traffic(
        f"provider-{name}", options, groups, full=True, wrapper=with_providers(providers)
    )


def rdma_core(family: str) -> Suite:
    """What passes with the stock provider, and what does so only with ours."""
    names = [*passing(family), *passing(family, "rdma_core_provider.txt")]
    script = with_providers("weft") + " ".join(["rdma_core.py", *names])
    return Suite(f"provider-{family}-rdma-core", f"--node {family}", script, names, full=True)
