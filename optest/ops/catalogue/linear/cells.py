"""One step of an LSTM and of a GRU, with PyTorch's order of the gates."""

from collections.abc import Sequence

import numpy as np

from optest.data.dtypes import Array
from optest.data.streams import Draw
from optest.model.programs import Attrs, Shape
from optest.ops.core.geometry import Geometry, Shapes, unlike
from optest.ops.core.recipes import Recipes, Site, ordinary, sprinkled
from optest.ops.core.record import Input
from optest.ops.core.templates import BATCH, SOME_ROWS, WIDTH, Template, templates
from optest.ops.reference.composition import composed


class Stepping(Geometry):
    """`x` is (batch, features), each state is (batch, hidden), and the weights stack the gates."""

    def __init__(self, gates: int, states: str) -> None:
        self.gates = gates
        self.states = states

    def _shapes(self, x: Shape, hidden: int) -> Shapes:
        if len(x) != 2:
            raise ValueError(f"x must be [batch, features], but is {list(x)}")
        rows = self.gates * hidden
        shapes: dict[str, Shape] = {"x": x, **dict.fromkeys(self.states, (x[0], hidden))}
        shapes |= {"weight_ih": (rows, x[1]), "weight_hh": (rows, hidden)}
        return shapes | dict.fromkeys(("bias_ih", "bias_hh"), (rows,))

    def derive(self, main: Shape, given: Shapes, attrs: Attrs) -> Shapes:
        known = (
            shape[-1] if name in self.states else shape[0] // self.gates
            for name, shape in given.items()
            if shape and name != "x"
        )
        return self._shapes(main, next(known, unlike(5, main)))

    def infer(self, shapes: Shapes, attrs: Attrs) -> tuple[Shape, ...]:
        wanted = self._shapes(shapes["x"], sum(shapes["h"][-1:]))
        for name, shape in shapes.items():
            if shape != wanted[name]:
                raise ValueError(f"{name} must be {list(wanted[name])}, but is {list(shape)}")
        return (shapes["h"],) * len(self.states)

    def edges(self, attrs: Attrs) -> Sequence[Shape | Shapes]:
        sizes = [(1, 1, 1), (3, 7, 5), (8, 16, 16), (2, 259, 3), (5, 3, 67), (0, 3, 5)]
        return [{"x": (batch, features), "h": (batch, hidden)} for batch, features, hidden in sizes]

    def templates(self, attrs: Attrs) -> Sequence[Template]:
        return templates("x=B,K h=B,H", B=(*SOME_ROWS, BATCH[-1]), K=WIDTH, H=WIDTH)


def _weights(draw: Draw, site: Site) -> Array:
    """So that the gates are neither shut nor open, however many features there are."""
    return ordinary(draw, site, 1 / np.sqrt(max(site.shape[-1], 1)))


def _saturating(draw: Draw, site: Site) -> Array:
    """Past where exp overflows, for some of the gates."""
    return sprinkled(draw, ordinary(draw, site), draw.pick((-200.0, -20, -12, 12, 20, 200)), 0.3)


def _one_nan(draw: Draw, site: Site) -> Array:
    return np.where(draw.position == site.size - 1, np.nan, ordinary(draw, site))


_STATE: Recipes = {"random": lambda draw, site: 2 * draw.uniform() - 1}
_FIRST = (Input("x", {"random": ordinary, "nonfinite": _one_nan}), Input("h", _STATE))
_PARAMETERS = (
    *(Input(name, {"random": _weights}) for name in ("weight_ih", "weight_hh")),
    Input("bias_ih", {"random": ordinary, "edge": _saturating}, optional=True),
    Input("bias_hh", {"random": ordinary}, optional=True),
)
lstm_cell = composed(
    "lstm_cell",
    {
        "gates": "linear(x, weight_ih, bias_ih) + linear(h, weight_hh, bias_hh)",
        "i, f, g, o": "split(gates, axis=1, parts=4)",
        "c_next": "sigmoid(f) * c + sigmoid(i) * tanh(g)",
        "h_next": "sigmoid(o) * tanh(c_next)",
    },
    (*_FIRST, Input("c", {"random": ordinary, "edge": _saturating}), *_PARAMETERS),
    ("h_next", "c_next"),
    gradient=False,
    geometry=Stepping(4, "hc"),
)
gru_cell = composed(
    "gru_cell",
    {
        "xr, xz, xn": "split(linear(x, weight_ih, bias_ih), axis=1, parts=3)",
        "hr, hz, hn": "split(linear(h, weight_hh, bias_hh), axis=1, parts=3)",
        "z": "sigmoid(xz + hz)",
        "n": "tanh(xn + sigmoid(xr + hr) * hn)",
        # Charged for the roundings of (1 − z)·n + z·h as well, whose terms are no larger.
        "h_next": "n + z * (h - n)",
    },
    (*_FIRST, *_PARAMETERS),
    gradient=False,
    geometry=Stepping(3, "h"),
)
