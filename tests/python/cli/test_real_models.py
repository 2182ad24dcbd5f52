import pytest


@pytest.fixture
def run(cli, corpus):
    def outputs(model, file, *flags):
        return cli.json("run", corpus / model, corpus / "inputs" / file, *flags)["outputs"]

    return outputs


@pytest.mark.parametrize(
    ("model", "file", "label"),
    [
        ("mobilenet_v2_224_int8", "burger_224.png", "cheeseburger"),
        ("mobilenet_v2_224_uint8", "grace_hopper.bmp", "military uniform"),
        ("yamnet", "speech_yes.wav", "Speech"),
    ],
)
def test_the_label_comes_first(cli, corpus, model, file, label):
    printed = cli("run", corpus / f"models/{model}.tflite", corpus / "inputs" / file).stdout
    assert printed.startswith(f"{label} ")


def test_a_float_model_without_metadata(run, corpus):
    flags = ["--mean", 127.5, "--std", 127.5, "--labels", corpus / "inputs/labels_imagenet.txt"]
    (scores,) = run("models/mobilenet_v1_025_224_f32.tflite", "burger_224.png", *flags)
    assert scores["top"][0]["label"] == "cheeseburger"


@pytest.mark.parametrize(("file", "answer"), [("no_person.bmp", 0), ("person.bmp", 1)])
def test_person_detection(run, file, answer):
    """These files hold the bytes of the model's int8 input, so a viewer shows them wrapped."""
    (scores,) = run("fixtures/person_detect_int8.tflite", file, "--signed-pixels")
    assert scores["argmax"] == answer


def test_object_detection(run):
    _, classes, _, _ = run("models/ssd_mobilenet_v1_uint8.tflite", "cats_and_dogs.jpg", "--top", 3)
    assert classes["top"][0]["label"] == "cat"
