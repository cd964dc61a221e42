"""The candidates that a request stands for, simplest first."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from ordinate.algorithms import trainer
from ordinate.algorithms.base import FitProblem
from ordinate.algorithms.output import OutputStage
from ordinate.algorithms.svr.trainer import TRAINER as SVR
from ordinate.model.encoding.learning import Scheme
from ordinate.schemas.params import PARAMS, LinearParams
from ordinate.schemas.training import TrainSpec
from ordinate.training.rows import TrainingRows
from ordinate.training.search.trials import Family, Trial

# With fewer rows, boosting has nothing to add to the simpler algorithms.
FEWEST_BOOSTED_ROWS = 40
# The most loss that a promising SVR has, as shares of boosting's and of the linear models'.
_SVR_LEAD, _SVR_LAG = 0.98, 1.05
# Past this, the gain is not worth two more kernel fits in every fold.
_MOST_TUNED_ROWS = 10_000
# A lasso this strong leaves only the intercept.
[_MEAN_PARAMS] = LinearParams(alpha=2, l1_ratio=1).candidates()


def searched_algorithms(spec: TrainSpec) -> list[str]:
    return [algorithm for algorithm in PARAMS if algorithm in spec.algorithms]


def varies_inputs(spec: TrainSpec) -> bool:
    """A `linear`, `tree` or `svr` that is asked for alone is fitted to the columns as they are."""
    algorithms = searched_algorithms(spec)
    return spec.params is None and (len(algorithms) > 1 or algorithms == ["boosted"])


def plain_scheme(spec: TrainSpec, row_count: int) -> Scheme:
    if searched_algorithms(spec) == ["linear"]:
        return Scheme.for_coefficients(row_count)
    return _for_boosting(Scheme()) if searched_algorithms(spec) == ["boosted"] else Scheme()


def plain_families(spec: TrainSpec, problem: FitProblem, scheme: Scheme, output: OutputStage) -> list[Family]:
    """Those of the first algorithm: the given values, or else its grid if it is tuned by default."""
    algorithm = searched_algorithms(spec)[0]
    if spec.params is None and trainer(algorithm).tuned_by_default:
        candidates = trainer(algorithm).grid(problem)
    else:
        candidates = (spec.params or PARAMS[algorithm]()).candidates()
    return _staged_apart(Family(algorithm, candidates, scheme, output))


def varied_families(
    spec: TrainSpec, rows: TrainingRows, problem: FitProblem, scheme: Scheme, output: OutputStage
) -> list[Family]:
    """Each algorithm's grid, on the plain inputs or on the better ones: `scheme` and `output`."""
    clipped, families = Scheme(clip=True), []
    algorithms = searched_algorithms(spec)
    if "linear" in algorithms:
        families += _linear_families(problem, rows.output, scheme, output)
    if "tree" in algorithms:
        families.append(Family("tree", trainer("tree").grid(problem), Scheme(), rows.output))
    if "svr" in algorithms:
        families.append(Family("svr", SVR.relevance_grid(problem, few=True), scheme, output))
    if "boosted" in algorithms and (len(rows.y) >= FEWEST_BOOSTED_ROWS or len(algorithms) == 1):
        for params in trainer("boosted").grid(problem):
            # Trees alone are blind to logarithms of features, and the two scales make a better blend.
            own = (clipped, rows.output) if params["start"] == "constant" else (scheme, output)
            families += _staged_apart(Family("boosted", [params], _for_boosting(own[0]), own[1]))
    return [family for family in families if family.candidates]


def promising_svr(trials: Sequence[Trial]) -> Family | None:
    """The family of the first few SVRs, unless boosting leaves little hope for the whole grid."""
    # Worst first, so that each algorithm ends with its least loss.
    losses = {trial.family.algorithm: trial.loss for trial in sorted(trials, key=lambda trial: -trial.loss)}
    svr = next((trial for trial in trials if trial.family.algorithm == "svr"), None)
    if svr is None or "boosted" not in losses:
        return svr.family if svr else None
    if len(svr.held_out.truth) > _MOST_TUNED_ROWS:
        return None
    leads = svr.loss < _SVR_LEAD * losses["boosted"] and svr.loss < _SVR_LAG * losses.get("linear", inf)
    return svr.family if leads else None


def further_svr_families(rows: TrainingRows, first: Family) -> list[Family]:
    """The SVR's whole grid, which costs much: as it is, and with the inputs of the `first` few."""
    _, problem = rows.encoded(Scheme(), rows.output)
    plain = Family("svr", SVR.grid(problem), Scheme(clip=True), rows.output)
    return [plain, replace(first, candidates=SVR.relevance_grid(problem, few=False))]


def mean_family(rows: TrainingRows) -> Family:
    return Family("linear", [_MEAN_PARAMS], Scheme(), rows.output)


def _linear_families(
    problem: FitProblem, plain: OutputStage, scheme: Scheme, output: OutputStage
) -> list[Family]:
    """A line on logarithms, even with a few pairs, is easier to read than a spline, so it comes first."""
    grid, clipped = trainer("linear").grid(problem), Scheme(clip=True)
    straight = [params for params in grid if not (params["knots"] or params["pairs"])]
    line = Family("linear", straight, Scheme(), plain)
    curved = Family("linear", [params for params in grid if params not in straight], clipped, plain)
    if scheme == clipped and output is plain:
        return [line, curved]
    without_knots = Family("linear", [params for params in grid if not params["knots"]], scheme, output)
    with_knots = Family("linear", [params for params in grid if params["knots"]], scheme, output)
    return [line, without_knots, curved, with_knots]


def _for_boosting(scheme: Scheme) -> Scheme:
    """A symmetric tree has few questions to spend, so a category is one term, and a date has its calendar."""
    return replace(scheme, target_means_above=2, calendar=True, clip=True)


def _staged_apart(family: Family) -> list[Family]:
    """Each candidate that leaves its length open becomes a family of its stages."""
    stages = [trainer(family.algorithm).stages(params) for params in family.candidates]
    fixed = [own[0] for own in stages if len(own) == 1]
    staged = [replace(family, candidates=own, staged=True) for own in stages if len(own) > 1]
    return [replace(family, candidates=fixed), *staged] if fixed else staged
