"""Classifies a folder of pictures with Ray Data, on this machine or on a cluster.

    pip install "ray[data]" pillow
    python examples/ray_batch.py MODEL FOLDER [--address ADDRESS] [--workers N]

The model takes one int8 picture, as that of `make demo` does. It travels to the workers as a
pickle, so they need the ulna package but not the file. Prints each picture's name and best class.
"""

import argparse
import os
import site
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import ulna

Batch = dict[str, np.ndarray]


class Classifier:
    """Ray makes one in each worker, and calls it for each batch."""

    def __init__(self, model: ulna.Model) -> None:
        self.model = model

    def __call__(self, batch: Batch) -> Batch:
        shape, scores = self.model.inputs[0].default_shape, self.model.outputs[0].name
        pictures = (batch["image"] ^ 0x80).view(np.int8)
        best = [self.model.run(picture.reshape(shape))[scores].argmax() for picture in pictures]
        return {"path": batch["path"], "class": np.array(best)}


def private_instance(home: Path, cpus: int) -> dict[str, Any]:
    """Arguments for a ray.init that stays on loopback. Call it before importing Ray."""
    # Otherwise Ray listens on the address from which a public DNS server would be reached.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Even so, Ray asks three clouds' metadata services where it is, unless this file is at home.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ["PYTHONUSERBASE"] = site.getuserbase()
    os.environ["HOME"] = str(home)
    return {
        "address": "local",
        "include_dashboard": False,
        "num_cpus": cpus,
        "resources": {"TPU": 0},  # Finding a TPU leads to the metadata service too.
        "_temp_dir": str(home),
    }


def classify(model: ulna.Model, folder: str, workers: int, settings: dict[str, Any]) -> None:
    import ray

    _, height, width, channels = model.inputs[0].default_shape
    with ray.init(**settings):
        pictures = ray.data.read_images(
            folder, size=(height, width), mode="L" if channels == 1 else "RGB", include_paths=True
        )
        results = pictures.map_batches(
            Classifier,
            fn_constructor_args=(model,),
            batch_size=64,
            compute=ray.data.ActorPoolStrategy(size=workers),
            num_cpus=1,
        )
        for row in results.iter_rows():
            print(Path(row["path"]).name, row["class"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("folder", help="one that every node can read")
    parser.add_argument("--address", help="of a running cluster; by default, one is started here")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()

    model = ulna.load(arguments.model, threads=1)  # Ray gives each worker one CPU.
    with tempfile.TemporaryDirectory() as home:
        if arguments.address:
            settings = {"address": arguments.address}
        else:
            settings = private_instance(Path(home), cpus=arguments.workers + 1)  # One reads files.
        classify(model, arguments.folder, arguments.workers, settings)


if __name__ == "__main__":
    main()
