# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The command line, checked and turned into a plan."""

import argparse
import difflib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NoReturn, TypeVar

from . import address, fabric, kernel_tree, script, shares
from .client import Call
from .distros import DEBUG, DEFAULT_DISTRO, DISTROS, TOOLS, Distro
from .families import ADAPTERS, Link
from .kernel_tree import KernelTree
from .plan import DEFAULT_CPUS, MAX_ADAPTERS, MAX_NODES, Job, Node, Plan, linux_node

T = TypeVar("T")

DEFAULT_NODES = [["arbel"]] * 2
DEFAULT_TIMEOUT = 600
MIN_MEMORY_MIB = 256
MAX_CPUS = 64
DEB_MAGIC = b"!<arch>\ndebian-binary"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # The usage lists the valid options.
        self.exit(2, f"{self.format_usage()}weft-lab: {message}\n")


def _choice(kind: str, table: Mapping[str, T]) -> Callable[[str], T]:
    def look_up(text: str) -> T:
        name = text.strip().lower()
        if name in table:
            return table[name]
        hint = "".join(f" (did you mean {c}?)" for c in difflib.get_close_matches(name, table, 1))
        raise argparse.ArgumentTypeError(
            f"unknown {kind} '{text}'{hint}; choose from {', '.join(table)}"
        )

    return look_up


def _adapters(text: str) -> list[str]:
    look_up = _choice("family", {name: name for name in ADAPTERS})
    kinds = [look_up(name) for name in text.split(",")]
    if len(kinds) > MAX_ADAPTERS:
        raise argparse.ArgumentTypeError(f"a guest holds at most {MAX_ADAPTERS} adapters")
    return kinds


def _number(least: int, most: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"'{text}' is not a number from {least} to {most}")
        return int(text)

    return convert


def _memory(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([mg])(?:i?b)?)?", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 512M or 2G")
    mib = int(float(match[1]) * (1024 if match[2] == "g" else 1))
    if mib < MIN_MEMORY_MIB:
        raise argparse.ArgumentTypeError(f"a guest needs at least {MIN_MEMORY_MIB}M")
    return mib


def _package(text: str) -> str | Path:
    if "/" in text or text.lower().endswith(".deb"):
        path = _input_file(text)
        with path.open("rb") as file:
            if file.read(len(DEB_MAGIC)) != DEB_MAGIC:
                raise argparse.ArgumentTypeError(f"'{text}' is not a Debian package")
        return path
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", text.lower()):
        raise argparse.ArgumentTypeError(f"'{text}' is not the name of a Debian package")
    if text.lower().startswith("linux-image-"):
        raise argparse.ArgumentTypeError(
            f"the guests would not boot '{text}'; choose a kernel with --distro or --kernel"
        )
    return text.lower()


def _kernel_option(text: str) -> Distro | KernelTree:
    if "/" not in text and (text.strip().lower() in DISTROS or not _path(text).is_dir()):
        return _choice("distro", DISTROS)(text)
    try:
        return kernel_tree.read(_path(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _fabric(text: str) -> tuple[fabric.Cable, ...]:
    try:
        return fabric.cables(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _path(text: str) -> Path:
    """A shell leaves the tilde of --option=~/path alone."""
    return Path(os.path.expanduser(text)).resolve()  # noqa: PTH111


def _input_file(text: str) -> Path:
    if not _path(text).is_file():
        raise argparse.ArgumentTypeError(f"'{text}' is not a file")
    return _path(text)


def _share(text: str) -> Path:
    if not _path(text).is_dir():
        raise argparse.ArgumentTypeError(f"'{text}' is not a folder")
    if shares.hides_system(_path(text)):
        raise argparse.ArgumentTypeError(f"{_path(text)} would hide the guest's own files")
    return _path(text)


def _name(text: str) -> str:
    if not address.NAME.fullmatch(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not up to 64 letters, digits, '.', '-', '_'")
    return text


def _guest(text: str) -> int | None:
    word = text.strip().lower()
    if word == "all":
        return None
    if not word.removeprefix("node").isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is neither a guest's number nor 'all'")
    return int(word.removeprefix("node"))


def _add_name(parser: Parser) -> None:
    parser.add_argument(
        "--name",
        type=_name,
        default=os.environ.get("WEFT_LAB") or address.DEFAULT_NAME,
        help=f"the lab's name (default: $WEFT_LAB, or '{address.DEFAULT_NAME}')",
    )


def _add_root_options(parser: Parser, distros: Mapping[str, Distro]) -> None:
    parser.add_argument(
        "--distro",
        metavar="NAME",
        type=_choice("distro", distros),
        help=f"{', '.join(distros)} (default: {DEFAULT_DISTRO.name})",
    )
    parser.add_argument(
        "--kernel",
        metavar="NAME|DIR",
        type=_kernel_option,
        help="use that distro's kernel instead, or the one that was built in DIR",
    )
    parser.add_argument(
        "--package",
        metavar="NAME",
        type=_package,
        action="append",
        default=[],
        help="add a Debian package, by name or from a .deb file; repeat for more",
    )
    parser.add_argument(
        "--share",
        metavar="DIR",
        type=_share,
        action="append",
        default=[],
        help="show a folder at its own path, as the project is, and drop the changes to it",
    )


def _add_guest_options(parser: Parser, timeout: int) -> None:
    def flag(name: str, text: str) -> None:
        parser.add_argument(name, action="store_true", help=text)

    def single(name: str, convert: Callable[[str], T], text: str, default: T | None = None) -> None:
        option, metavar = name.split()
        parser.add_argument(option, metavar=metavar, type=convert, default=default, help=text)

    def repeated(name: str, convert: Callable[[str], object], text: str) -> None:
        option, metavar = name.split()
        parser.add_argument(
            option, metavar=metavar, type=convert, action="append", default=[], help=text
        )

    repeated(
        "--node FAMILY[,FAMILY]",
        _adapters,
        f"one guest with these adapters ({', '.join(ADAPTERS)}); repeat for more guests "
        "(default: two guests with arbel)",
    )
    _add_root_options(parser, DISTROS)
    flag("--in-tree", "bind the kernel's own drivers instead of Weft's")
    repeated("--in-tree-node N", _number(0, MAX_NODES - 1), "the same for guest N alone")
    flag("--stock-provider", "use the libibverbs and providers of rdma-core 65, not Weft's")
    repeated("--stock-provider-node N", _number(0, MAX_NODES - 1), "the same for guest N alone")
    flag("--ethernet-only", "treat ionic as a network card, and wait for no RDMA device on it")
    single(
        "--cpus N",
        _number(1, MAX_CPUS),
        f"processors in each guest (default: {DEFAULT_CPUS}, or more if its driver needs them)",
    )
    single("--memory SIZE", _memory, "memory in each guest (default: 1G)", 1024)
    flag("--iommu", "put the adapters behind an IOMMU")
    flag("--count-instructions", "advance each guest's clock by 1 ns for each instruction")
    flag("--write-combining", "reorder the stores to send buffers that no fence keeps apart")
    single("--fabric SHAPE", _fabric, f"several InfiniBand switches: {fabric.SHAPES}")
    flag("--no-sm", "start no subnet manager, so that InfiniBand ports stay inactive")
    repeated("--kernel-arg ARG", str, "add to the guests' kernel command line")
    flag("--selftests", "install Weft's selftests at /opt/weft/selftests")
    single("--ipxe SCRIPT", _input_file, "add a guest with arbel that runs this iPXE script")
    single("--pcap FILE", _path, "capture the RDMA networks")
    single("--commands FILE", _path, "record the firmware commands that the models get")
    single("--output DIR", _path, "keep the logs, and what scripts leave in $WEFT_OUTPUT")
    single("--junit FILE", _path, "write a case for each guest, or for each of its KTAP lines")
    single(
        "--timeout SECONDS",
        _number(0, 10**7),
        f"time limit once the guests are up, 0 for none (default: {timeout})",
        timeout,
    )


def _nodes(parser: Parser, options: argparse.Namespace) -> tuple[Node, ...]:
    guests = options.node or DEFAULT_NODES
    if len(guests) > MAX_NODES:
        parser.error(f"a run has at most {MAX_NODES} guests")
    for name in ("in-tree-node", "stock-provider-node"):
        for index in getattr(options, name.replace("-", "_")):
            if index >= len(guests):
                parser.error(f"--{name} {index}: the guests are 0 to {len(guests) - 1}")
    try:
        nodes = tuple(
            linux_node(
                index,
                kinds,
                in_tree=options.in_tree or index in options.in_tree_node,
                cpus=options.cpus,
                stock_provider=options.stock_provider or index in options.stock_provider_node,
                ethernet_only=options.ethernet_only,
            )
            for index, kinds in enumerate(guests)
        )
    except ValueError as error:
        parser.error(str(error))
    for node in nodes:
        for module in node.unshipped:
            if node.cpus < module.least_cpus:
                parser.error(
                    f"the in-tree {module.module} needs --cpus {module.least_cpus} or more"
                )
    return nodes


def _take_tree(parser: Parser, options: argparse.Namespace, nodes: tuple[Node, ...]) -> None:
    """Make a kernel's tree part of the distro, since all else is then built for that kernel."""
    tree = options.kernel
    if not isinstance(tree, KernelTree):
        return
    if options.distro in (DEBUG, TOOLS):
        parser.error(f"--kernel DIR cannot be combined with --distro {options.distro.name}")
    needed = list(kernel_tree.OPTIONS) if nodes else []
    if any(node.has(Link.INFINIBAND) for node in nodes):
        needed += kernel_tree.INFINIBAND_OPTIONS
    if nodes and options.iommu:
        needed += kernel_tree.IOMMU_OPTIONS
    drivers = [each.driver for node in nodes for each in node.adapters if each.in_tree]
    try:
        tree.check(needed, [*drivers, *(each.module for node in nodes for each in node.unshipped)])
    except ValueError as error:
        parser.error(str(error))
    options.distro, options.kernel = replace(options.distro or DEFAULT_DISTRO, tree=tree), None


def _kernel(parser: Parser, options: argparse.Namespace, nodes: tuple[Node, ...]) -> Distro:
    _take_tree(parser, options, nodes)
    chosen: Distro | None = options.kernel or options.distro
    if chosen and chosen.tree:
        return chosen
    for adapter in (adapter for node in nodes for adapter in node.adapters):
        if module := adapter.unshipped:
            chosen = chosen or DISTROS[module.distro]
            if chosen.name not in (module.ethernet if options.ethernet_only else [module.distro]):
                parser.error(
                    f"the kernel of {chosen.name} has no "
                    f"{adapter.driver if options.ethernet_only else module.module}; "
                    f"use --distro {module.distro}, or Weft's driver"
                )
    distro = chosen or DEFAULT_DISTRO
    for adapter in (adapter for node in nodes for adapter in node.adapters):
        if adapter.in_tree and distro.name in adapter.in_tree.absent:
            parser.error(
                f"the kernel of {distro.name} has no {adapter.driver}; "
                "use another --distro, or Weft's driver"
            )
    return distro


def _plan(parser: Parser, options: argparse.Namespace) -> Plan:
    nodes = _nodes(parser, options)
    kernel = _kernel(parser, options, nodes)
    distro = options.distro or (DEFAULT_DISTRO if options.kernel else kernel)
    if options.selftests and kernel is not distro:
        parser.error("the selftests have modules, so they need the distro's own kernel")
    here = Path.cwd()
    directory = options.script.path.parent if options.script else here
    shared = shares.choose(directory, [shares.project(here), *options.share])
    return Plan(
        name=options.name,
        nodes=nodes,
        distro=distro,
        kernel=kernel,
        script=options.script,
        arguments=tuple(options.words[1:]),
        detached=options.command == "up",
        typed_in=here,
        shares=shared,
        directory=shares.in_guest(shared, directory) or directory,
        packages=tuple(options.package),
        selftests=options.selftests,
        memory_mib=options.memory,
        iommu=options.iommu,
        count_instructions=options.count_instructions,
        write_combining=options.write_combining,
        kernel_arguments=tuple(options.kernel_arg),
        cables=options.fabric or (),
        subnet_manager=not options.no_sm,
        ipxe_script=options.ipxe,
        timeout=options.timeout or None,
        pcap=options.pcap,
        commands=options.commands,
        output=options.output,
        junit=options.junit,
    )


def _job(parser: Parser, options: argparse.Namespace) -> Job:
    _take_tree(parser, options, ())
    if options.kernel and options.distro not in (None, options.kernel):
        parser.error("a distro's kernel is built for in its own root; give only --kernel")
    here = Path.cwd()
    (project,) = shares.choose(shares.project(here), ())
    distro = options.kernel or options.distro or DEFAULT_DISTRO
    return Job(distro, tuple(options.package), options.words, project, here, tuple(options.share))


def _script(parser: Parser, text: str) -> script.Script:
    try:
        return script.read(_input_file(text))
    except argparse.ArgumentTypeError as error:
        parser.error(f"the script {error}")
    except (ValueError, OSError) as error:
        reason = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else error
        parser.error(f"the script '{text}' {reason}")


def _parsers() -> tuple[Parser, Mapping[str, Parser]]:
    top = Parser(prog="weft-lab", description="Run RDMA software on modelled adapters.")
    commands = top.add_subparsers(dest="command", required=True)
    top.set_defaults(script=None, words=[], guest=None, name=f"run-{os.getpid()}")

    def add(name: str, text: str) -> Parser:
        return commands.add_parser(name, help=text, description=text, allow_abbrev=False)

    run = add("run", "run a script as root on every guest at once")
    _add_guest_options(run, DEFAULT_TIMEOUT)
    run.add_argument("words", metavar="SCRIPT [ARG]", nargs=argparse.PARSER)
    _add_guest_options(add("shell", "open a shell on the first guest"), timeout=0)
    execute = add("exec", "run a command natively in a guest's root, in this directory")
    _add_root_options(execute, DISTROS | {TOOLS.name: TOOLS})
    execute.add_argument("words", metavar="COMMAND [ARG]", nargs=argparse.PARSER)

    up = add("up", "boot the guests, and leave them running")
    _add_name(up)
    _add_guest_options(up, timeout=0)
    on = add("on", "run a command on a guest of a running lab, or on all")
    _add_name(on)
    on.add_argument("words", metavar="N|all COMMAND [ARG]", nargs=argparse.PARSER)
    fault = add("fault", "inject a fault into a running lab, or list the faults")
    _add_name(fault)
    fault.add_argument("words", metavar="WORD", nargs="*")
    _add_name(add("down", "end a lab, with the verdict that 'run' would give"))
    add("list", "list the running labs")
    return top, commands.choices


def _without_dashes(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(words[1:] if words and words[0] == "--" else words)


def parse(arguments: list[str]) -> Plan | Job | Call:
    top, parsers = _parsers()
    options, unknown = top.parse_known_args(arguments)
    parser = parsers[options.command]
    if unknown:
        parser.error(f"unknown option '{unknown[0]}'; the valid ones are above")
    options.words = _without_dashes(options.words)
    if options.command == "on":
        try:
            options.guest = _guest(options.words[0])
        except argparse.ArgumentTypeError as error:
            parser.error(str(error))
        options.words = _without_dashes(options.words[1:])
        if not options.words or options.words[0].startswith("-"):
            parser.error("a COMMAND must follow the guest, and options must come before it")
    if options.command in ("on", "fault", "down", "list"):
        return Call(options.command, options.name, options.words, options.guest)
    if options.command == "exec":
        return _job(parser, options)
    if options.command == "run":
        options.script = _script(parser, options.words[0])
    return _plan(parser, options)
