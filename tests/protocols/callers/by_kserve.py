import asyncio
import json
import sys

import httpx
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.protocol.infer_type import RequestedOutput

url, plane, shaded = sys.argv[1:]


def request(binary):
    tensor = InferInput("input-0", [2, 2], "FP64")
    tensor.set_data_from_numpy(np.array([[1.0, 2.0], [3.0, 5.0]]), binary_data=binary)
    output = RequestedOutput("output-0", parameters={"binary_data": binary})
    return InferRequest(plane, [tensor], request_outputs=[output])


async def refusal(call):
    try:
        await call
    except httpx.HTTPStatusError as error:
        return str(error)


async def main():
    v1, v2 = InferenceRESTClient(), InferenceRESTClient(RESTConfig(protocol="v2"))
    replies = [await v2.infer(url, request(binary), plane) for binary in (True, False)]
    return {
        "probes": [
            await v2.is_server_live(url),
            await v2.is_server_ready(url),
            await v2.is_model_ready(url, plane),
            await v1.is_model_ready(url, plane),
        ],
        "v2": [reply.get_output_by_name("output-0").as_numpy().tolist() for reply in replies],
        "v1": await v1.infer(url, {"instances": [[1, 2], [3, 5]]}, plane),
        "warned": await v1.infer(url, {"instances": [{"a": 1, "b": 2, "shade": "pink"}]}, shaded),
        "refused": await refusal(v1.infer(url, {"instances": [[1]]}, plane)),
    }


print(json.dumps(asyncio.run(main())))
