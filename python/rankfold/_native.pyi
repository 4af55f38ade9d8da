from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, Literal, Protocol, TypeAlias, TypedDict, TypeVar, final, overload

from typing_extensions import Self, Unpack

from rankfold.errors import Error

# A NumPy, PyTorch, CuPy or JAX array, or any object with DLPack or the buffer protocol.
_Array = TypeVar("_Array")
_Result_co = TypeVar("_Result_co", covariant=True)

_Op: TypeAlias = Literal[
    "sum", "prod", "min", "max", "avg", "minnum", "maxnum", "premul_sum",
    "band", "bor", "bxor", "land", "lor", "lxor", "minloc", "maxloc",
]  # fmt: skip
_Reduction: TypeAlias = Literal["none", "add", "mul", "min", "max"]
_Sizes: TypeAlias = int | Sequence[int]

class _ChildOptions(TypedDict, total=False):
    timeout: float | None
    algorithm: str | None
    protocol: str | None
    tuning_file: str | None
    relaxed: bool

class _Options(_ChildOptions, total=False):
    transport: str | None
    network_interface: str | None
    host_label: str | None

class _IndexOptions(TypedDict, total=False):
    out_of_range: Literal["error", "skip", "clamp", "wrap"]
    negative_indices: bool
    threads: int | None

class _Store(Protocol):
    def set(self, key: str, value: bytes, /) -> object: ...
    def get(self, key: str, /) -> bytes | None: ...

class _RankInfo(TypedDict):
    host: int
    host_count: int
    transport: str
    address: str

__version__: str

@final
class Request(Generic[_Result_co]):
    def wait(self, timeout: float | None = None) -> _Result_co: ...
    def done(self) -> bool: ...
    def add_done_callback(self, callback: Callable[[Self], object]) -> None: ...

@final
class Communicator:
    @staticmethod
    def from_id(id: bytes, rank: int, size: int, **options: Unpack[_Options]) -> Communicator: ...
    @staticmethod
    def from_store(
        store: _Store, rank: int, size: int, **options: Unpack[_Options]
    ) -> Communicator: ...
    @property
    def rank(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def error(self) -> Error | None: ...
    @property
    def closed(self) -> bool: ...
    def rank_info(self, rank: int) -> _RankInfo: ...
    def split(
        self, color: int | None, key: int = 0, **options: Unpack[_ChildOptions]
    ) -> Communicator | None: ...
    def dup(self, **options: Unpack[_ChildOptions]) -> Communicator: ...
    def shrink(
        self,
        exclude: Iterable[int] = (),
        *,
        timeout: float | None = None,
        allow_minority: bool = False,
    ) -> Communicator: ...
    def abort(self) -> None: ...
    def finalize(self) -> None: ...
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...
    def refuse(self) -> None: ...
    def probe(self, peer: int, tag: int = 0) -> bool: ...
    @overload
    def all_reduce(
        self,
        x: _Array,
        op: _Op = "sum",
        out: _Array | None = None,
        *,
        scale: float | None = None,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def all_reduce(
        self,
        x: _Array,
        op: _Op = "sum",
        out: _Array | None = None,
        *,
        scale: float | None = None,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array]: ...
    @overload
    def reduce(
        self,
        x: _Array,
        op: _Op = "sum",
        root: int = 0,
        out: _Array | None = None,
        *,
        scale: float | None = None,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array | None: ...
    @overload
    def reduce(
        self,
        x: _Array,
        op: _Op = "sum",
        root: int = 0,
        out: _Array | None = None,
        *,
        scale: float | None = None,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array | None]: ...
    @overload
    def reduce_scatter(
        self,
        x: _Array | list[_Array],
        op: _Op = "sum",
        out: _Array | None = None,
        *,
        counts: Sequence[int] | None = None,
        scale: float | None = None,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def reduce_scatter(
        self,
        x: _Array | list[_Array],
        op: _Op = "sum",
        out: _Array | None = None,
        *,
        counts: Sequence[int] | None = None,
        scale: float | None = None,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array]: ...
    @overload
    def all_gather(
        self,
        x: _Array,
        out: _Array | list[_Array] | None = None,
        *,
        counts: Sequence[int] | None = None,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def all_gather(
        self,
        x: _Array,
        out: _Array | list[_Array] | None = None,
        *,
        counts: Sequence[int] | None = None,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array]: ...
    @overload
    def all_to_all(
        self,
        x: _Array,
        out: _Array | None = None,
        *,
        send_counts: Sequence[int] | None = None,
        recv_counts: Sequence[int] | None = None,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def all_to_all(
        self,
        x: _Array,
        out: _Array | None = None,
        *,
        send_counts: Sequence[int] | None = None,
        recv_counts: Sequence[int] | None = None,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array]: ...
    @overload
    def broadcast(
        self,
        x: _Array,
        root: int = 0,
        out: _Array | None = None,
        *,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def broadcast(
        self,
        x: _Array,
        root: int = 0,
        out: _Array | None = None,
        *,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array]: ...
    @overload
    def gather(
        self,
        x: _Array,
        root: int = 0,
        out: _Array | list[_Array] | None = None,
        *,
        counts: Sequence[int] | None = None,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array | None: ...
    @overload
    def gather(
        self,
        x: _Array,
        root: int = 0,
        out: _Array | list[_Array] | None = None,
        *,
        counts: Sequence[int] | None = None,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array | None]: ...
    @overload
    def scatter(
        self,
        x: _Array | list[_Array] | None,
        root: int = 0,
        out: _Array | None = None,
        *,
        counts: Sequence[int] | None = None,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def scatter(
        self,
        x: _Array | list[_Array] | None,
        root: int = 0,
        out: _Array | None = None,
        *,
        counts: Sequence[int] | None = None,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array]: ...
    @overload
    def scan(
        self,
        x: _Array,
        op: _Op = "sum",
        out: _Array | None = None,
        *,
        scale: float | None = None,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def scan(
        self,
        x: _Array,
        op: _Op = "sum",
        out: _Array | None = None,
        *,
        scale: float | None = None,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array]: ...
    @overload
    def exclusive_scan(
        self,
        x: _Array,
        op: _Op = "sum",
        out: _Array | None = None,
        *,
        scale: float | None = None,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array | None: ...
    @overload
    def exclusive_scan(
        self,
        x: _Array,
        op: _Op = "sum",
        out: _Array | None = None,
        *,
        scale: float | None = None,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array | None]: ...
    @overload
    def permute(
        self,
        x: _Array,
        pairs: Iterable[tuple[int, int]],
        out: _Array | None = None,
        *,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def permute(
        self,
        x: _Array,
        pairs: Iterable[tuple[int, int]],
        out: _Array | None = None,
        *,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array]: ...
    @overload
    def barrier(
        self, *, timeout: float | None = None, async_op: Literal[False] = False
    ) -> None: ...
    @overload
    def barrier(
        self, *, timeout: float | None = None, async_op: Literal[True]
    ) -> Request[None]: ...
    @overload
    def send(
        self,
        x: object,
        peer: int,
        tag: int = 0,
        *,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def send(
        self,
        x: object,
        peer: int,
        tag: int = 0,
        *,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[None]: ...
    @overload
    def recv(
        self,
        out: _Array,
        peer: int,
        tag: int = 0,
        *,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def recv(
        self,
        out: _Array,
        peer: int,
        tag: int = 0,
        *,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array]: ...
    @overload
    def send_recv(
        self,
        x: object,
        target: int | None,
        out: _Array,
        source: int | None,
        tag: int = 0,
        *,
        timeout: float | None = None,
        async_op: Literal[False] = False,
    ) -> _Array: ...
    @overload
    def send_recv(
        self,
        x: object,
        target: int | None,
        out: _Array,
        source: int | None,
        tag: int = 0,
        *,
        timeout: float | None = None,
        async_op: Literal[True],
    ) -> Request[_Array]: ...

@final
class ShardedTable(Generic[_Array]):
    def __init__(
        self, comm: Communicator, shard: _Array, sharding: Literal["blocks", "cyclic"] = "blocks"
    ) -> None: ...
    @property
    def comm(self) -> Communicator: ...
    @property
    def shard(self) -> _Array: ...
    @property
    def rows(self) -> int: ...
    def locate(self, row: int) -> tuple[int, int]: ...
    def gather(
        self,
        indices: object,
        out: _Array | None = None,
        *,
        shard: _Array | None = None,
        **options: Unpack[_IndexOptions],
    ) -> _Array: ...
    def scatter_rows(
        self,
        indices: object,
        src: object,
        reduction: _Reduction = "none",
        *,
        shard: _Array | None = None,
        relaxed: bool = False,
        **options: Unpack[_IndexOptions],
    ) -> _Array: ...

def init(**options: Unpack[_Options]) -> Communicator: ...
def unique_id(network_interface: str | None = None) -> bytes: ...
def _shared_bytes(bytes: int, /) -> Any: ...
def _next_ended() -> tuple[Request[Any], list[Callable[[Any], object]]] | None: ...
def _stop_callbacks() -> None: ...
def _close_all() -> None: ...
def gather(
    x: _Array,
    indices: object,
    axis: int = 0,
    batch_dims: int = 0,
    out: _Array | None = None,
    **options: Unpack[_IndexOptions],
) -> _Array: ...
def gather_elements(
    x: _Array,
    indices: object,
    axis: int = 0,
    out: _Array | None = None,
    **options: Unpack[_IndexOptions],
) -> _Array: ...
def scatter_elements(
    x: _Array,
    indices: object,
    updates: object,
    axis: int = 0,
    reduction: _Reduction = "none",
    out: _Array | None = None,
    **options: Unpack[_IndexOptions],
) -> _Array: ...
def scatter_rows(
    table: _Array,
    indices: object,
    src: object,
    reduction: _Reduction = "none",
    **options: Unpack[_IndexOptions],
) -> _Array: ...
def scatter_flat(
    table: _Array,
    indices: object,
    src: object,
    reduction: _Reduction = "none",
    **options: Unpack[_IndexOptions],
) -> _Array: ...
@overload
def max_pool(
    x: _Array,
    window: _Sizes | Literal["global"],
    strides: _Sizes | None = None,
    padding: Literal["valid", "same", "same_lower"] | Sequence[tuple[int, int]] = "valid",
    dilations: _Sizes | None = None,
    ceil_mode: bool = False,
    channels_last: bool = False,
    return_indices: Literal[False] = False,
    out: _Array | None = None,
    **options: Unpack[_IndexOptions],
) -> _Array: ...
@overload
def max_pool(
    x: _Array,
    window: _Sizes | Literal["global"],
    strides: _Sizes | None = None,
    padding: Literal["valid", "same", "same_lower"] | Sequence[tuple[int, int]] = "valid",
    dilations: _Sizes | None = None,
    ceil_mode: bool = False,
    channels_last: bool = False,
    *,
    return_indices: Literal[True],
    out: _Array | None = None,
    **options: Unpack[_IndexOptions],
) -> tuple[_Array, _Array]: ...

class _HloProgram:
    def __init__(
        self, text: bytes, name: str, replicas: int | None, partitions: int | None, function: str, /
    ) -> None: ...
    @property
    def ranks(self) -> int: ...
    @property
    def notes(self) -> list[str]: ...
    @property
    def arguments(self) -> list[tuple[str, list[int]]]: ...
    @property
    def results(self) -> list[tuple[str, list[int]]]: ...
    def check(self, inputs: tuple[object, ...], /) -> None: ...

class _HloRunner:
    def __init__(self, program: _HloProgram, comm: Communicator | None, /) -> None: ...
    def run(self, inputs: tuple[object, ...], /) -> list[Any]: ...
    def finish(self) -> None: ...

def _hlo_lower(
    text: bytes, name: str, replicas: int | None, partitions: int | None, function: str, /
) -> str: ...
