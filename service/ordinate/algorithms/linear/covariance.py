"""Which covariance a fit's coefficients get, and its sandwich estimate, in orthonormal coordinates.

The corrections for small samples are statsmodels' defaults.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ordinate.algorithms.base import ErrorStructure, FitFailed
from ordinate.algorithms.linear.basis import Basis
from ordinate.arrays import Floats, Indices
from ordinate.compiled import READ_MATRIX, READ_VECTOR, kernel
from ordinate.formatting import counted, figure
from ordinate.schemas.summaries import CovarianceName

UNEVEN_P = 0.001
FEWEST_ROWS_TO_TEST = 50
_BLOCK_ROWS = 2048
FULL_LEVERAGE = 1 - 1e-9
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Design:
    """The training rows in orthonormal coordinates. `weights` have a mean of 1."""

    basis: Basis
    X: Floats
    orthonormaliser: Floats
    weights: Floats
    parameter_count: int

    @property
    def residual_df(self) -> int:
        return len(self.X) - self.parameter_count

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Rows, and their coordinates `(1 + rank, rows)`. The whole would be as large as the table."""
        for start in range(0, len(self.X), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            columns = np.empty((1 + len(self.basis), len(self.X[rows])))
            columns[0] = 1
            self.basis.expand_into(self.X[rows], columns[1:])
            yield rows, self.orthonormaliser @ columns

    def gram(self, row_scales: Floats) -> Floats:
        """The sum of the outer products of the rows' coordinates, each first multiplied by its scale."""
        total = np.zeros((len(self.orthonormaliser),) * 2)
        for rows, coordinates in self.blocks():
            coordinates *= row_scales[rows]
            total += coordinates @ coordinates.T
        return total


@dataclass(frozen=True)
class CoefficientCovariance:
    """A method, why it was taken, and its tests' degrees of freedom. `units` number the groups or times."""

    name: CovarianceName
    reason: str
    df: int
    units: Indices | None = None
    lags: int = 0


def errors_are_uneven(breusch_pagan_p: float | None, row_count: int) -> bool:
    return row_count >= FEWEST_ROWS_TO_TEST and breusch_pagan_p is not None and breusch_pagan_p < UNEVEN_P


def choose_covariance(
    errors: ErrorStructure, design: Design, breusch_pagan_p: float | None
) -> CoefficientCovariance:
    name, reason = _choose(errors, len(design.X), breusch_pagan_p)
    if name not in ("cluster", "hac"):
        return CoefficientCovariance(name, f"{reason}.", design.residual_df)
    if name == "cluster":
        if errors.groups is None or not np.ptp(errors.groups):
            raise FitFailed(
                "Clustered errors need `group_by`, with two groups or more.", options=("group_by",)
            )
        groups, units = np.unique(errors.groups, return_inverse=True)
        return CoefficientCovariance(
            name, f"{reason}: there are {len(groups):,} groups.", len(groups) - 1, units
        )
    if errors.time is None or not np.ptp(errors.time):
        raise FitFailed("Newey-West errors need rows at two times or more.", options=("covariance",))
    times, units = np.unique(errors.time, return_inverse=True)
    # The rule of Newey and West (1994).
    lags = min(int(4 * (len(times) / 100) ** (2 / 9)), len(times) - 1)
    df = min(design.residual_df, len(times) - 1)
    return CoefficientCovariance(name, f"{reason}: Newey-West with {counted(lags, 'lag')}.", df, units, lags)


def _choose(errors: ErrorStructure, row_count: int, p: float | None) -> tuple[CovarianceName, str]:
    if errors.covariance != "auto":
        return errors.covariance, "The request asked for it"
    if errors.groups is not None and np.ptp(errors.groups):
        return "cluster", "Rows of one group may share their errors"
    if errors.time is not None and np.ptp(errors.time):
        return "hac", "The rows are in time, so neighbours may share their errors"
    if p is None or row_count < FEWEST_ROWS_TO_TEST:
        return "classical", "There are too few rows, or errors, to show whether the errors differ in size"
    test = f"Breusch-Pagan p = {figure(p, digits=2)}"
    if errors_are_uneven(p, row_count):
        return "hc3", f"The errors plainly differ in size ({test})"
    return "classical", f"The errors do not plainly differ in size ({test})"


def least_squares_root(
    design: Design, method: CoefficientCovariance, residuals: Floats, leverage: Floats
) -> Floats:
    """`root.T @ root` is the covariance, in the square of the residuals' unit."""
    scores = design.weights * residuals
    variance = scores @ residuals / design.residual_df
    if method.name == "classical":
        return np.asarray(np.sqrt(variance) * np.eye(len(design.orthonormaliser)))
    if method.name != "hc3":
        return _root(_dependent_meat(design, method, scores))
    # A row that fixes a coefficient by itself shows nothing of its error, so it gets the usual one.
    alone = leverage > FULL_LEVERAGE
    inflated = scores / np.where(alone, 1, 1 - leverage)
    inflated[alone] = np.sqrt(variance * design.weights[alone])
    return _root(design.gram(inflated))


def quantile_root(
    design: Design, method: CoefficientCovariance, residuals: Floats, y_std: float, quantile: float
) -> Floats | None:
    """As `least_squares_root`; `None` if too many residuals are alike to show their density.

    The classical form is Greene's, as in statsmodels' `QuantReg`. The others take the density row by row
    (Powell 1991), as `se="ker"` does in R's quantreg.
    """
    spread = np.subtract(*np.quantile(residuals, [0.75, 0.25])) / 1.34
    if spread <= _ROUNDING * y_std:
        return None
    scores = design.weights * np.where(_is_above(design, residuals, spread, quantile), quantile, quantile - 1)
    width = _hall_sheather(len(residuals), quantile)
    if method.name == "classical":
        bandwidth = width * min(y_std, spread)
        epanechnikov = 0.75 * np.maximum(1 - (residuals / bandwidth) ** 2, 0)
        return np.asarray(_root(design.gram(scores)) * bandwidth / np.mean(design.weights * epanechnikov))
    bandwidth = width * min(residuals.std(ddof=1), spread)
    densities = np.exp(-((residuals / bandwidth) ** 2) / 2) / (bandwidth * np.sqrt(2 * np.pi))
    bread = np.linalg.pinv(design.gram(np.sqrt(design.weights * densities)), hermitian=True)
    if method.name == "hc3":
        return np.asarray(_root(design.gram(design.weights) * quantile * (1 - quantile)) @ bread)
    return np.asarray(_root(_dependent_meat(design, method, scores)) @ bread)


def _is_above(design: Design, residuals: Floats, spread: float, quantile: float) -> Floats:
    """A row that the fit passes through is on the side to which it pulls, as the programme's dual says."""
    on_fit = np.abs(residuals) <= _ROUNDING * spread
    pulls = np.where(on_fit, 0, np.where(residuals > 0, quantile, quantile - 1)) * design.weights
    total, coordinates = np.zeros(len(design.orthonormaliser)), []
    for rows, block in design.blocks():
        total += block @ pulls[rows]
        coordinates.append(block[:, on_fit[rows]])
    pulls[on_fit] = np.linalg.lstsq(np.hstack(coordinates), -total)[0]
    return np.asarray(pulls > 0)


def _hall_sheather(row_count: int, quantile: float) -> float:
    """The bandwidth of Hall and Sheather (1988), in standard deviations of normal errors."""
    normal = NormalDist()
    z = normal.inv_cdf(quantile)
    share = (1.5 * (normal.inv_cdf(0.975) * normal.pdf(z)) ** 2 / (2 * z**2 + 1) / row_count) ** (1 / 3)
    while not share < quantile < 1 - share:
        share /= 2
    return normal.inv_cdf(quantile + share) - normal.inv_cdf(quantile - share)


def _dependent_meat(design: Design, method: CoefficientCovariance, scores: Floats) -> Floats:
    """Rows of one group, or of one time (Driscoll and Kraay 1998), count as their sum."""
    units = np.asarray(method.units)
    count, window = int(units.max()) + 1, method.lags + 1
    sums = np.zeros((count + method.lags, len(design.orthonormaliser)))
    for rows, coordinates in design.blocks():
        _add_by_unit(coordinates, scores[rows], units[rows], sums)
    if method.name == "cluster":
        return np.asarray(sums.T @ sums * count / (count - 1) * (len(units) - 1) / design.residual_df)
    # Bartlett's weights on the lags are the same as the mean square of moving sums.
    sums.cumsum(axis=0, out=sums)
    sums[window:] -= sums[:-window].copy()
    return np.asarray(sums.T @ sums / window)


def _root(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    values[values < _ROUNDING**1.5 * values[-1]] = 0
    return np.asarray((vectors * np.sqrt(values)).T)


@kernel(f"void({READ_MATRIX}, {READ_VECTOR}, i8[::1], f8[:, ::1])")
def _add_by_unit(coordinates: Floats, scores: Floats, units: Indices, sums: Floats) -> None:
    for row in range(len(scores)):
        for j in range(len(coordinates)):
            sums[units[row], j] += coordinates[j, row] * scores[row]
