"""Runs the person detector on ONNX Runtime."""

from pathlib import Path

import onnxruntime

from followspot.errors import ModelError
from followspot.runtime.settings import Provider
from followspot.vision.arrays import Boxes, Image, Vector

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}
FATAL_ONLY = 4


class Yolo:
    """A model from a BGR picture, with sides that are multiples of 32, to boxes and scores."""

    def __init__(self, path: Path, provider: Provider, threads: int) -> None:
        wanted = PROVIDERS[provider]
        if wanted not in onnxruntime.get_available_providers():
            raise ModelError(f"provider {provider}: this build of ONNX Runtime has no {wanted}")
        try:
            self._session = onnxruntime.InferenceSession(
                path.read_bytes(), _options(threads), [wanted], enable_fallback=False
            )
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{path}: cannot be loaded as an ONNX model: {error}") from error
        # A provider whose libraries are missing only logs that, and leaves the work to the CPU.
        if self._session.get_providers()[0] != wanted:
            raise ModelError(f"provider {provider}: {wanted} did not start; check its drivers")
        self.provider = provider
        tensors = (*self._session.get_inputs(), *self._session.get_outputs())
        if [tensor.name for tensor in tensors] != ["image", "xyxy", "scores"]:
            layout = ", ".join(f"{tensor.name} {tensor.shape}" for tensor in tensors)
            raise ModelError(f"{path}: was not made by `followspot export`; it has {layout}")

    def find(self, image: Image) -> tuple[Boxes, Vector]:
        xyxy, scores = self._session.run(None, {"image": image[None]})
        return xyxy, scores


def _options(threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = FATAL_ONLY
    options.enable_mem_pattern = False  # it keeps a plan for every canvas size that it has seen
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options
