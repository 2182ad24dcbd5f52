"""Classifies a picture with any TFLite classifier whose metadata has normalisation and labels.

python examples/classify.py MODEL PICTURE
"""

import argparse
import zipfile

import numpy as np
from PIL import Image, ImageOps

import ulna


def classify(model_path: str, picture_path: str) -> tuple[str, float]:
    model = ulna.load(model_path)
    (image,), (scores,) = model.inputs, model.outputs
    if not (image.metadata.mean and scores.metadata.labels_file):
        raise SystemExit("the model's metadata lacks normalisation or labels")

    _, height, width, channels = image.default_shape
    picture = ImageOps.exif_transpose(Image.open(picture_path))
    picture = picture.convert("L" if channels == 1 else "RGB").resize((width, height))
    pixels = np.array(picture).reshape(image.default_shape)
    x = (pixels - np.array(image.metadata.mean)) / np.array(image.metadata.stddev)
    if image.quantization:
        limits = np.iinfo(image.dtype)
        x = np.round(x / image.quantization.scale) + image.quantization.zero_point
        x = x.clip(limits.min, limits.max)

    y = model.run(x.astype(image.dtype))[scores.name].ravel().astype(np.float32)
    if scores.quantization:
        y = (y - scores.quantization.zero_point) * scores.quantization.scale

    with zipfile.ZipFile(model_path) as archive:
        labels = archive.read(scores.metadata.labels_file).decode().splitlines()
    return labels[y.argmax()], float(y.max())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("picture")
    arguments = parser.parse_args()
    label, score = classify(arguments.model, arguments.picture)
    print(f"{label} {score:.2f}")
