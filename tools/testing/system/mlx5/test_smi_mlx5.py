# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft_smi works through ConnectX-5 and Linux's drivers."""

from harness import DISTROS, ON, Suite, suite_tests

CASES = "cabled_but_no_sm manager_brings_ports_up manager_receives_a_trap modules_unload".split()

OPTIONS = "--node mlx5 --node mlx5 --cpus 1 --no-sm --selftests"

test_smi = suite_tests(
    *(
        Suite(f"smi-mlx5{ON[each]}", f"{OPTIONS} --distro {each}", "mlx5_smi.sh", CASES, full=True)
        for each in DISTROS
    )
)
