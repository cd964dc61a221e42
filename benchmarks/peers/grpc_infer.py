"""Time MLServer's raw gRPC tensors: ADDRESS MODEL, on ./rows.npy. Prints seconds, writes ./predicted.npy."""

import sys
import time

import grpc
import numpy as np
from mlserver.grpc.dataplane_pb2 import ModelInferRequest
from mlserver.grpc.dataplane_pb2_grpc import GRPCInferenceServiceStub

address, model = sys.argv[1:]
X = np.load("rows.npy")
tensor = {"name": "rows", "datatype": "FP64", "shape": X.shape}
request = ModelInferRequest(model_name=model, inputs=[tensor], raw_input_contents=[X.tobytes()])
infer = GRPCInferenceServiceStub(grpc.insecure_channel(address)).ModelInfer
infer(request)  # Connects.
start = time.perf_counter()
reply = infer(request)
print(time.perf_counter() - start)
np.save("predicted.npy", np.frombuffer(reply.raw_output_contents[0]))
