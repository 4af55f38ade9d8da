"""The calls that are compared, and the targets."""

from dataclasses import dataclass, fields, replace

Shape = tuple[int, ...]

MEAN_TARGETS = {"core": 2.5}
WORST_CASE_TARGET = 1.0
# At ten times the size, time may grow by this much more than the size or the time of a copy does.
SCALE = 10
GROWTH_TOLERANCE = 2.0


@dataclass(frozen=True)
class Case:
    """The fields from x on are flags of `rankfold bench`, and have its defaults."""

    name: str
    op: str
    x: Shape
    indices: Shape = ()
    axis: int = 0
    reduction: str = "none"
    datatype: str = "f32"
    index_dtype: str = "i64"
    distribution: str = "uniform"
    window: Shape = ()
    strides: Shape = ()
    pads: Shape = ()
    global_: int = 0
    channels_last: bool = False
    argmax: bool = False

    @property
    def arguments(self) -> list[str]:
        words = [self.op]
        for each in fields(self)[2:]:
            value = getattr(self, each.name)
            if value == each.default:
                continue
            words.append("--" + each.name.strip("_").replace("_", "-"))
            if value is not True:
                words.append("x".join(map(str, value)) if isinstance(value, tuple) else str(value))
        return words

    @property
    def spatial_axes(self) -> Shape:
        first = 1 if self.channels_last else 2
        return tuple(range(first, first + len(self.x) - 2))

    @property
    def pooling(self) -> tuple[Shape, Shape, Shape]:
        """The window, strides and pads, with their defaults filled in."""
        window = self.window or tuple(self.x[axis] for axis in self.spatial_axes)
        return window, self.strides or window, self.pads or (0,) * len(window)

    @property
    def out_shape(self) -> Shape:
        if self.op == "gather":
            return self.x[: self.axis] + self.indices + self.x[self.axis + 1 :]
        if self.op == "gather_elements":
            return self.indices
        shape = list(self.x)
        if self.op == "max_pool":
            for axis, window, stride, pad in zip(self.spatial_axes, *self.pooling, strict=True):
                shape[axis] = (shape[axis] + 2 * pad - window) // stride + 1
        return tuple(shape)

    @property
    def updates_shape(self) -> Shape:
        return self.indices + self.x[1:] if self.op == "scatter_rows" else self.indices

    def scaled(self, factor: int) -> "Case":
        """The same call with factor times the data, and factor times the work."""
        keeps_indices = self.op == "max_pool" or (self.op == "gather" and self.axis != 0)
        indices = self.indices if keeps_indices else (self.indices[0] * factor, *self.indices[1:])
        return replace(self, x=(self.x[0] * factor, *self.x[1:]), indices=indices)


def _in_both_layouts(case: Case) -> tuple[Case, Case]:
    batch, channels, *spatial = case.x
    moved = (batch, *spatial, channels)
    return (
        replace(case, name=f"{case.name}_nchw"),
        replace(case, name=f"{case.name}_nhwc", x=moved, channels_last=True),
    )


def _pool(name: str, x: Shape, window: int, stride: int, pad: int = 0) -> Case:
    dims = len(x) - 2
    pads = (pad,) * dims if pad else ()
    return Case(name, "max_pool", x, window=(window,) * dims, strides=(stride,) * dims, pads=pads)


_MI = 1 << 20
_SQUARE = (2048, 2048)
_TABLE = (100_000, 128)
_ROWS = (65_536,)
_IMAGES = (32, 64, 112, 112)
_HALF_BATCH = (16, 64, 112, 112)

GROUPS = {
    "core": (
        Case("gather_rows_128", "gather", (1_000_000, 128), _ROWS),
        Case("gather_rows_16", "gather", (100_000, 16), _ROWS),
        Case("gather_columns", "gather", (4096, 4096), (1024,), axis=1),
        Case("scatter_add_1d", "scatter_flat", (_MI,), (16 * _MI,), reduction="add"),
        Case("scatter_add_axis0", "scatter_elements", _SQUARE, _SQUARE, reduction="add"),
        Case("scatter_add_axis1", "scatter_elements", _SQUARE, _SQUARE, axis=1, reduction="add"),
        Case("scatter_add_rows", "scatter_rows", _TABLE, _ROWS, reduction="add"),
        *_in_both_layouts(_pool("pool_3x3", _IMAGES, 3, 2, 1)),
        *_in_both_layouts(_pool("pool_2x2", _IMAGES, 2, 2)),
        *_in_both_layouts(_pool("pool_13x13", (8, 256, 20, 20), 13, 1, 6)),
    ),
    "general": (
        Case("gather_bf16_i32", "gather", (50_257, 768), (16, 1024), 0, "none", "bf16", "i32"),
        Case("gather_zipf", "gather", (1_000_000, 64), (131_072,), distribution="zipf"),
        Case("gather_rows_3", "gather", (500_000, 3), (_MI,)),
        Case("gather_1d", "gather", (4 * _MI,), (4 * _MI,)),
        Case("gather_u8_table", "gather", (256,), (4 * _MI,), datatype="u8", index_dtype="i32"),
        # Any smaller, and over a tenth of the time would be that of ctypes.
        Case("gather_small", "gather", (1000, 64), (512,)),
        Case("gather_elements_axis0", "gather_elements", _SQUARE, _SQUARE),
        Case("gather_elements_axis1", "gather_elements", _SQUARE, _SQUARE, axis=1),
        Case("scatter_rows_zipf", "scatter_rows", _TABLE, _ROWS, 0, "add", distribution="zipf"),
        Case("scatter_rows_equal", "scatter_rows", _TABLE, _ROWS, 0, "add", distribution="equal"),
        Case("scatter_rows_bf16", "scatter_rows", (50_257, 768), (8192,), 0, "add", "bf16"),
        Case("scatter_rows_7_i32", "scatter_rows", (200_000, 7), (_MI,), 0, "add", "f32", "i32"),
        Case("scatter_rows_max", "scatter_rows", (50_000, 50), (200_000,), reduction="max"),
        Case("scatter_rows_none", "scatter_rows", _TABLE, _ROWS),
        Case("scatter_histogram", "scatter_flat", (1000,), (4 * _MI,), 0, "add", "i32"),
        *_in_both_layouts(_pool("pool_odd", (16, 35, 111, 111), 3, 2, 1)),
        *_in_both_layouts(_pool("pool_3d", (4, 32, 16, 56, 56), 3, 2, 1)),
        _pool("pool_1d", (32, 128, 4000), 4, 4),
        *_in_both_layouts(Case("pool_global", "max_pool", (64, 2048, 7, 7), global_=2)),
        *_in_both_layouts(replace(_pool("pool_argmax", _HALF_BATCH, 3, 2, 1), argmax=True)),
        _in_both_layouts(replace(_pool("pool_bf16", _HALF_BATCH, 3, 2, 1), datatype="bf16"))[1],
        _in_both_layouts(replace(_pool("pool_u8", _IMAGES, 3, 2, 1), datatype="u8"))[1],
    ),
}
CASES = {case.name: case for group in GROUPS.values() for case in group}


def select(words: list[str]) -> list[Case]:
    """Each word is a group, or the start of some names."""
    chosen: set[Case] = set()
    for word in words:
        found = GROUPS.get(word) or [case for name, case in CASES.items() if name.startswith(word)]
        if not found:
            raise ValueError(f"--cases: no group or name starts with '{word}'; --list shows them")
        chosen.update(found)
    return [case for case in CASES.values() if case in chosen]
