"""Write the MLflow model that the argument names into ./model."""

import sys

import fitting
import mlflow.sklearn

model = fitting.fit(sys.argv[1])
mlflow.sklearn.save_model(model, "model", pip_requirements=[], serialization_format="cloudpickle")
