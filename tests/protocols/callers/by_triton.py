import json
import sys

import numpy as np
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

url, plane, shaded = sys.argv[1:]
client = triton.InferenceServerClient(url.removeprefix("http://"))


def tensors(binary=True, **arrays):
    return [
        triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(
            array, binary
        )
        for name, array in arrays.items()
    ]


def infer(model, inputs, **options):
    return client.infer(model, inputs, **options).as_numpy("predict").tolist()


def refusal(model, inputs, **options):
    try:
        client.infer(model, inputs, **options)
    except InferenceServerException as error:
        return [error.status(), error.message()]


matrix = np.array([[1, 2], [3, 5]])
columns = {"shade": np.array(["grün", "blue"], object), "b": matrix[:, 1:], "a": matrix[:, 0].astype("f4")}
many = {name: np.concatenate([array] * 5000) for name, array in columns.items()}
blank = {"x": np.array([[np.nan, 2.0]])}
as_json = [triton.InferRequestedOutput("predict", binary_data=False)]
results = {
    "probes": [client.is_server_live(), client.is_server_ready(), client.is_model_ready(plane, "1")],
    "absent": [client.is_model_ready("absent"), client.is_model_ready(plane, "9")],
    "server": client.get_server_metadata(),
    "model": client.get_model_metadata(shaded),
    "matrices": [infer(plane, tensors(x=matrix.astype(kind))) for kind in ("f2", "f4", "f8", "i1", "u8")]
    + [infer(plane, tensors(False, x=matrix), outputs=as_json, model_version="1")]
    + [infer(plane, tensors(x=matrix), request_compression_algorithm=name) for name in ("gzip", "deflate")],
    "columns": [infer(shaded, tensors(binary, **columns)) for binary in (True, False)],
    "many": infer(shaded, tensors(**many)),
    "blanks": [
        client.infer(plane, tensors(b, **blank), request_id="7").get_response() for b in (True, False)
    ],
    "strict": refusal(plane, tensors(**blank), parameters={"strict": True}),
    "unknown": refusal("absent", tensors(x=matrix)),
}
print(json.dumps(results))
