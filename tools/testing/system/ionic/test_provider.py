# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The ionic provider: its build, and its selftests in guests."""

import shlex
from functools import partial

import pytest

import installing
from harness import Suite, suite_tests
from installing import SOURCE

MULTIARCH = "/usr/lib/x86_64-linux-gnu"

in_root = partial(installing.in_root, "ionic")


def test_staged_install_and_uninstall():
    prefix = "/opt/it's mine"
    run = in_root(f"""
        cp -r {SOURCE} "rdma core"
        set -- DESTDIR="stage here" PREFIX="{prefix}" O="out here" RDMA_CORE="rdma core"
        make install-user "$@"
        make install-user "$@"
        echo == installed; find "stage here" ! -type d -printf '/%P>%l\\n'
        echo == package; cat "stage here{prefix}/lib/pkgconfig/libweft_ionic.pc"
        echo == exports; nm -Dj --defined-only "stage here{prefix}/lib/libweft_ionic.so.1"
        echo == system; find /etc/libibverbs.d {MULTIARCH}/libibverbs /opt -name '*weft*'
        make uninstall-user "$@"
        echo == left; find "stage here" ! -type d -o -name '*weft*'
    """)
    assert sorted(run.section("installed")) == [
        "/etc/ld.so.conf.d/zz-weft_ionic.conf>",
        "/etc/libibverbs.d/weft_ionic.driver>",
        f"{prefix}/include/weft/infiniband/ionic_dv.h>",
        f"{prefix}/lib/libweft_ionic.so.1>",
        f"{prefix}/lib/libweft_ionic.so>libweft_ionic.so.1",
        f"{prefix}/lib/pkgconfig/libweft_ionic.pc>",
        f"{prefix}/lib/weft/libionic.so.1>",
        f"{prefix}/lib/weft/libionic.so>libionic.so.1",
        f"{prefix}/share/man/man3/weft_ionic_dv.3>",
        f"{MULTIARCH}/libibverbs/libweft_ionic-rdmav34.so>{prefix}/lib/libweft_ionic.so.1",
    ]
    assert shlex.split(run.section("package")[0]) == [f"libdir={prefix}/lib"]
    calls = """
        ctx_get_udma_count ctx_get_udma_mask pd_get_udma_mask pd_set_rqcmb pd_set_sqcmb
        pd_set_udma_mask
    """.split()
    assert run.section("exports") == ["IONIC_1.0", *(f"ionic_dv_{c}@@IONIC_1.0" for c in calls)]
    assert run.section("system") == []
    assert run.section("left") == []


@pytest.mark.parametrize("distro", ["debian12", "debian13"])
def test_a_program_builds_against_what_is_installed(distro):
    # Another provider's objects are all that there can be without an adapter.
    run = in_root(
        """
        make install-user
        cat >main.c <<END
#include <stdio.h>
#include <infiniband/ionic_dv.h>
static union { struct ibv_device device; char room[4096]; } foreign;
int main(void)
{
        struct ibv_context context = { .device = &foreign.device };
        struct ibv_pd pd = { .context = &context };
        printf("%d %d %d\\n", ionic_dv_ctx_get_udma_count(&context),
               ionic_dv_ctx_get_udma_mask(&context), ionic_dv_pd_get_udma_mask(&pd));
        printf("%d %d %d\\n", ionic_dv_pd_set_udma_mask(&pd, 1),
               ionic_dv_pd_set_sqcmb(&pd, 1, 1, 1), ionic_dv_pd_set_rqcmb(&pd, 1, 1, 1));
}
END
        package=/usr/local/lib/pkgconfig/libweft_ionic.pc
        eval "$(grep '^[a-z]*=' $package)"
        eval "cc -Wall -Werror main.c $(sed -n 's/^\\(Cflags\\|Libs\\)://p' $package | xargs)"
        echo == output; ./a.out
        """,
        distro,
    )
    assert run.section("output") == ["0 0 0", "1 1 1"]


def test_libionic_is_found_by_name_until_the_system_has_its_own():
    run = in_root(f"""
        make install-user
        cat >main.c <<END
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv)
{{
        Dl_info where;
        void *library = dlopen(argv[1], RTLD_NOW);
        if (!library || !dladdr(dlvsym(library, "ionic_dv_pd_set_sqcmb", "IONIC_1.0"), &where))
                return 1;
        puts(where.dli_fname);
}}
END
        cc main.c
        echo == ours; ./a.out libionic.so; ./a.out libionic.so.1

        echo 'int ionic_dv_pd_set_sqcmb(void) {{ return 0; }}' >theirs.c
        echo 'IONIC_1.0 {{ global: ionic_dv_pd_set_sqcmb; }};' >theirs.map
        cc -shared -Wl,-soname,libionic.so.1,--version-script,theirs.map theirs.c -o libionic.so.1
        ln -s libionic.so.1 libionic.so
        echo 'void ionic_dv_pd_set_sqcmb(); int main() {{ ionic_dv_pd_set_sqcmb(0); }}' >old.c
        cc old.c -L. -lionic -o old
        echo == linked; ldd -r old 2>&1 | grep -o 'libweft_ionic.so.1 =>\\|not found\\|undefined'

        cp -P libionic.so* {MULTIARCH}; ldconfig
        echo == theirs; realpath $(./a.out libionic.so; ./a.out libionic.so.1)
    """)
    assert run.section("ours") == ["/usr/local/lib/libweft_ionic.so.1"] * 2
    assert run.section("linked") == ["libweft_ionic.so.1 =>"]
    assert run.section("theirs") == [f"{MULTIARCH}/libionic.so.1"] * 2


def test_a_distributions_provider_is_left_alone():
    theirs = f"""
        /etc/libibverbs.d/ionic.driver {MULTIARCH}/libibverbs/libionic-rdmav34.so
        {MULTIARCH}/libionic.so.1 {MULTIARCH}/libionic.so {MULTIARCH}/pkgconfig/libionic.pc
        /usr/include/infiniband/ionic_dv.h /usr/share/man/man3/ionic_dv_pd_set_sqcmb.3.gz
    """.split()
    run = in_root(f"""
        set -- PREFIX=/usr LIBDIR={MULTIARCH}
        make install-user "$@"
        for file in {" ".join(theirs)}; do install -D /dev/stdin $file <<<theirs; done
        echo == message; make install-user "$@"
        echo == registered; grep -l ionic /etc/libibverbs.d/* || true
        echo == alias; find /etc/ld.so.conf.d {MULTIARCH} -name weft -o -name 'zz-weft*'
        echo == loadable; ls -L {MULTIARCH}/libibverbs/libweft_ionic-rdmav34.so
        make uninstall-user "$@"
        echo == theirs; cat {" ".join(theirs)}
    """)
    message = "\n".join(run.section("message"))
    assert "has its own ionic provider" in message
    assert "RDMAV_DRIVERS=weft_ionic" in message
    assert run.section("registered") == []
    assert run.section("alias") == []
    assert len(run.section("loadable")) == 1
    assert run.section("theirs") == ["theirs"] * len(theirs)


def other_release(edit):
    return f"""
        mkdir -p other/libibverbs; touch other/libibverbs/driver.h
        sed '{edit}' {SOURCE}/CMakeLists.txt >other/CMakeLists.txt; RDMA_CORE=other
    """


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        pytest.param("RDMA_CORE=/tmp", "/tmp is not the source of rdma-core", id="no-source"),
        pytest.param("unset RDMA_CORE", "cannot fetch the source package rdma-core", id="offline"),
        pytest.param(
            other_release(r's/PABI_VERSION "34"/PABI_VERSION "57"/'),
            "(private interface 57), which does not fit",
            id="newer-interface",
        ),
        pytest.param(
            other_release(r's/(PACKAGE_VERSION "[0-9]*/(PACKAGE_VERSION "40/'),
            "holds rdma-core 40.",
            id="older-release",
        ),
        pytest.param(f"rm {MULTIARCH}/libibverbs.so", "package libibverbs-dev", id="no-library"),
        pytest.param("export CC=absent", "there is no compiler absent", id="no-compiler"),
        pytest.param("export PREFIX=local", "must be absolute paths", id="relative-prefix"),
    ],
)
def test_what_is_wrong_is_named(setup, message):
    run = in_root(f"{setup}\nmake install-user")
    assert run.status
    assert message in run.stderr


def variants(name, kinds):
    return [f"{name}.{kind}" for kind in kinds.split()]


TWO_PIPES = ["qps_run_on_their_pipe", "cq_on_one_pipe", "pipes_take_turns", "either_pipe_wakes"]
SQ_IN_CMB = [
    *variants("sq_in_cmb", "rc_send ud_send"),
    *variants("sq_with_express_doorbell", "rc_send rc_cmp_swap ud_send"),
    "express_slots_of_every_size",
]
RQ_IN_CMB = ["rq_in_cmb.rc_send", *variants("rq_with_express_doorbell", "rc_send ud_send")]
DMABUF = variants("dmabuf_region", "rc_write rc_read")

CASES = [
    *TWO_PIPES,
    *SQ_IN_CMB,
    *RQ_IN_CMB,
    *DMABUF,
    *variants("no_system_call_or_allocation", "rc_send ud_send"),
    *variants("nor_in_the_extended_verbs", "rc_send ud_send"),
    *variants("thread_domain", "rc_send rc_read ud_send"),
    *variants("batches", "rc_send rc_send_imm rc_write rc_write_imm rc_read"),
    *variants("batches", "rc_cmp_swap rc_fetch_add ud_send ud_send_imm"),
    *variants("lists_of_every_length", "rc_send rc_read ud_send"),
    *variants("inline_data", "rc_send rc_write ud_send"),
    *variants("spec_lists", "rc_send ud_send"),
    *variants("unsignalled_runs", "rc_send rc_read ud_send"),
    *"""
    no_lock_in_a_thread_domain.rc_send domains_in_use_stay bad_parent_domains
    allocator_gets_every_ring.rc_send allocator_may_decline.rc_send allocator_may_fail
    pipe_masks fork_leaves_the_rings.rc_send abort_leaves_no_trace a_mistake_fails_the_whole_batch
    datagram_needs_a_destination.ud_send windows window_in_a_parent_domain
    verbs_inside_a_poll.rc_send what_is_lacking_is_refused queues_in_host_memory.rc_send
    cmb_is_insisted_on_or_done_without cq_credits_run_out_and_recover
    flush_keeps_the_order.rc_send resets_free_the_cq chosen_by_the_environment
    """.split(),
]


def boot(name, options, skips=(), full=True):
    return Suite(f"provider-{name}", f"--selftests {options}", "provider.sh", CASES, skips, full)


test_in_a_guest = suite_tests(
    boot("weft", "--node ionic", full=False),
    # Debian 12's kernel has no /dev/udmabuf to get a dma-buf from.
    boot(
        "v1-debian12",
        "--node ionic-v1 --distro debian12",
        [*TWO_PIPES, *SQ_IN_CMB, *RQ_IN_CMB, *DMABUF],
    ),
    # Linux's own driver never puts a receive queue in controller memory.
    boot("in-tree", "--node ionic --in-tree", RQ_IN_CMB),
)
