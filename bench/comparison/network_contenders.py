"""How to start rankfold, and each MPI in each setting worth trying, in the layouts with TCP."""

import itertools
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from . import contenders, hosts
from .cells import KIB, MIB
from .contenders import MALLOC_TUNABLES, Contender, Mpi, Option, mca
from .layouts import HOSTS, TCP, Layout

ALL_REDUCE = ("all_reduce",)
# Any will do, as the namespace is the comparison's own.
RENDEZVOUS_PORT = 29400
# The defaults fall just short of a 64 KiB call. This holds half of 1 MiB, and a header.
EAGER_LIMIT = str(576 * KIB)


def rankfold_contender(layout: Layout, build_dir: Path, ranks: int, tune_malloc: bool) -> Contender:
    local = contenders.rankfold_contender(build_dir, ranks, tune_malloc)
    (base,) = local.options
    if layout == TCP:
        return replace(local, options=(base, Option(environment={"RANKFOLD_TRANSPORT": "tcp"})))
    rendezvous = f"{hosts.ADDRESSES[0]}:{RENDEZVOUS_PORT}"
    arguments = (local.launcher, "--rendezvous", rendezvous, "-n", str(ranks // 2), "--")
    job = {"RANKFOLD_TRANSPORT": "shm,tcp", "RANKFOLD_SECRET": secrets.token_hex()}
    options = (replace(base, arguments=arguments), Option(environment=job))
    return Contender(str(hosts.RUN_ON_BOTH), local.worker, options)


def peer_contenders(layout: Layout, mpis: Sequence[Mpi], ranks: int) -> list[Contender]:
    oversubscribed = ranks > contenders.processor_count()
    # By core, Open MPI 5 overloads the first host and leaves the second empty.
    mapping = f"ppr:{ranks // 2}:node" if layout == HOSTS else None
    peers = []
    for mpi in mpis:
        if mpi.family == "openmpi":
            choices = [*_open_mpi_choices(layout, mpi, ranks)]
            choices += contenders.open_mpi_bindings(oversubscribed, mapping)
        elif layout == TCP and not oversubscribed:
            choices = [*_mpich_choices(mpi)]
        else:
            continue
        base = Option(mpi.name, ("-n", str(ranks)), MALLOC_TUNABLES)
        peers += [
            Contender(mpi.launcher, mpi.worker, options)
            for options in itertools.product([base], *choices)
        ]
    return peers


def _open_mpi_choices(layout: Layout, mpi: Mpi, ranks: int) -> Iterator[list[Option]]:
    network = "lo" if layout == TCP else hosts.SUBNET
    arguments = ("--allow-run-as-root", *mca(pml="ob1", btl_tcp_if_include=network))
    environment = {"OMPI_MCA_oob_tcp_if_include": network, "PRTE_MCA_prte_if_include": network}
    if layout == TCP:
        arguments += mca(btl="self,tcp")
    else:
        slots = ",".join(f"{address}:{ranks // 2}" for address in hosts.ADDRESSES)
        shared_memory = "sm" if mpi.is_at_least(5) else "vader"
        arguments += ("--host", slots, *mca(btl=f"self,{shared_memory},tcp"))
        agent = "PRTE_MCA_plm_ssh_agent" if mpi.is_at_least(5) else "OMPI_MCA_plm_rsh_agent"
        environment[agent] = str(hosts.AGENT)
    yield [Option("", arguments, environment)]

    algorithms = [
        Option(arguments=mca(coll="^han")),
        _forced("linear", "basic_linear", max_size=64 * KIB),
        _forced("doubling", "recursive_doubling", max_size=MIB),
        _forced("tree", "nonoverlapping"),
        _forced("ring", "ring", min_size=64 * KIB),
        _forced("segmented", "segmented_ring", min_size=4 * MIB),
        _forced("halving", "rabenseifner", min_size=64 * KIB),
    ]
    if layout == HOSTS:
        han = mca(coll_han_priority="100")
        simple = mca(coll_han_use_simple_allreduce="1")
        algorithms += [Option("han", han), Option("han-simple", han + simple, {}, ALL_REDUCE)]
    yield algorithms

    eager = mca(
        btl_tcp_eager_limit=EAGER_LIMIT,
        btl_tcp_rndv_eager_limit=EAGER_LIMIT,
        btl_tcp_max_send_size=EAGER_LIMIT,
    )
    yield [Option(), Option("eager", eager, min_size=64 * KIB, max_size=MIB)]


def _forced(name: str, algorithm: str, min_size: int = 0, max_size: int | None = None) -> Option:
    arguments = mca(
        coll="^han", coll_tuned_use_dynamic_rules="1", coll_tuned_allreduce_algorithm=algorithm
    )
    if algorithm == "segmented_ring":
        arguments += mca(coll_tuned_allreduce_algorithm_segmentsize=str(512 * KIB))
    return Option(name, arguments, {}, ALL_REDUCE, min_size, max_size)


def _mpich_choices(mpi: Mpi) -> Iterator[list[Option]]:
    only_tcp = {
        "MPIR_CVAR_NOLOCAL": "1",
        "UCX_TLS": "self,tcp",
        "UCX_NET_DEVICES": "lo",
        "FI_PROVIDER": "tcp",
        "FI_TCP_IFACE": "lo",
    }
    yield [Option("", contenders.MPICH_ON_THIS_HOST, only_tcp)]

    segments = {"UCX_TCP_TX_SEG_SIZE": EAGER_LIMIT, "UCX_TCP_RX_SEG_SIZE": EAGER_LIMIT}
    paths = [
        Option(),
        Option("segments", environment=segments, min_size=64 * KIB),
        Option("eager", environment={**segments, "UCX_RNDV_THRESH": "inf"}, min_size=64 * KIB),
    ]
    # Earlier versions are built with one network module.
    if mpi.is_at_least(4, 1):
        paths.append(Option("ofi", environment={"MPIR_CVAR_CH4_NETMOD": "ofi"}))
    yield paths

    doubling = {
        "MPIR_CVAR_DEVICE_COLLECTIVES": "none",
        "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM": "recursive_doubling",
    }
    yield [Option(), Option("doubling", (), doubling, ALL_REDUCE, max_size=MIB)]
