"""The algorithms: arrays in, arrays out.

Each is a folder named as in `schemas.params.ALGORITHMS`. Its `predictor` module serves and never imports
scikit-learn; its `trainer` module, which only `blend` lacks, fits.
Importing either one compiles or loads its kernels.
"""

from importlib import import_module

from ordinate.algorithms.base import Predictor, Trainer


def predictor_class(algorithm: str) -> type[Predictor]:
    found: type[Predictor] = import_module(f"{__name__}.{algorithm}.predictor").PREDICTOR
    return found


def trainer(algorithm: str) -> Trainer:
    found: Trainer = import_module(f"{__name__}.{algorithm}.trainer").TRAINER
    return found
