"""Finds objects in a folder of photos with a pretrained detector."""

import argparse
import hashlib
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from calibration import RANGES, WEIGHTS_SHA256
from detector import Detector, examine, open_session
from detr import export, read_safetensors
from folder import common_root, deal, extension, jpeg_names, may_be_photo, task_count
from labels import parse_labels
from photos import MAX_BYTES, Unreadable
from pyspark.accumulators import AddingAccumulatorParam
from pyspark.sql import SparkSession
from resnet import IntegerArithmetic
from sparkyard import JobError, files, progress
from sparkyard.files import File
from worker import Assignment, Tally, Worker
from yard.run import Flags, boolean, number, session, task_slots, whole, write_metrics
from yard.transfer import Range, read_ranges, write_files

GALLERY_SIZE = 12
PROGRESS_SECONDS = 20


def parse_flags() -> argparse.Namespace:
    flags = Flags()
    flags.add_argument("--model", required=True)
    flags.add_argument("--labels")
    flags.add_argument("--threshold", type=number(0, 1), default=0.85)
    flags.add_argument("--annotate", type=boolean, default=True)
    flags.add_argument("--partitions", type=whole(1))
    flags.add_argument("--size", type=whole(128, 1024))
    return flags.parse()


def choose_photos(listed: list[File], root: str, tally: Tally) -> tuple[list[File], list[bytes]]:
    """The files to read, and the records of photos too large for that."""
    photos, refusals = [], []
    for file in listed:
        if not may_be_photo(file.uri[len(root) :]) or (file.size > MAX_BYTES and not extension(file.uri)):
            tally.ignored += 1
        elif file.size > MAX_BYTES:
            error = Unreadable("too large", f"{file.size:,} bytes is over the limit of {MAX_BYTES:,}")
            refusals.append(tally.refuse(file.uri, error))
        else:
            photos.append(file)
    return photos, refusals


def nothing_read(uri: str, tally: Tally) -> JobError:
    if tally.skipped:
        return JobError(f"No photo in {uri} can be read; {tally.skipped.total()} tried, such as {tally.example_error}")
    return JobError(f"{uri} holds no photos, such as .jpg, .png or .webp files; other files: {tally.ignored}")


def one_file(flag: str, uri: str) -> str:
    if len(found := files.list_files(uri)) != 1:
        raise JobError(f"Parameter {flag}: {uri} holds {len(found)} files; name one")
    return found[0].uri


def as_onnx(path: Path) -> Path:
    """The file itself, unless it holds the default model's weights, which are exported beside it."""
    if path.suffix != ".safetensors":
        return path
    if hashlib.sha256(path.read_bytes()).hexdigest() != WEIGHTS_SHA256:
        raise JobError(f"{path.name} does not hold the weights of facebook/detr-resnet-50; export your model to ONNX")
    path.with_suffix(".onnx").write_bytes(export(read_safetensors(path), IntegerArithmetic(RANGES)))
    return path.with_suffix(".onnx")


def share_model(spark: SparkSession, flags: argparse.Namespace, scratch: Path) -> tuple[str, Detector]:
    """Checks the model and its labels, and has Spark send the model to each executor once."""
    labels_uri = flags.labels and one_file("labels", flags.labels)
    labels = parse_labels(labels_uri, files.read(labels_uri, length=10_000_000)) if labels_uri else None
    path = as_onnx(files.fetch(one_file("model", flags.model), scratch))
    detector = examine(path, labels, flags.size)
    open_session.cache_clear()
    shared = path.rename(scratch / "sparkyard-detector.onnx")
    spark.sparkContext.addFile(str(shared))
    return shared.name, detector


def main(flags: argparse.Namespace, scratch: Path) -> None:
    spark = session()
    context = spark.sparkContext
    # Cameras write names such as _DSC0001.JPG, which Spark takes for hidden.
    listed = files.list_files(flags.input, hidden=True)
    root = common_root(files.qualified(flags.input), listed)
    tally = Tally()
    photos, refusals = choose_photos(listed, root, tally)
    if not photos:
        raise nothing_read(flags.input, tally)
    model, detector = share_model(spark, flags, scratch)

    previews, copies = {}, {}
    if flags.annotate:
        previews = {run[len(run) // 2].uri: f"previews/{i:02}.jpg" for i, run in enumerate(deal(photos, GALLERY_SIZE))}
        names = jpeg_names([photo.uri[len(root) :] for photo in photos])
        copies = {root + name: f"annotated/{copy}" for name, copy in names.items()}
    targets = [{uri: f"{flags.output}/{name}" for uri, name in each.items()} for each in (copies, previews)]
    assignments = [Assignment(photo, *(each.get(photo.uri) for each in targets)) for photo in photos]
    tasks = deal(assignments, flags.partitions or task_count(len(photos), task_slots(context)))

    progress(f"detecting objects in {len(photos):,} photos, as {len(tasks):,} tasks")
    counted = context.accumulator(Tally(), AddingAccumulatorParam[Any](Tally()))
    worker = Worker(model, detector, flags.threshold, flags.output, counted)
    made = read_ranges(context, tasks, lambda each: [Range(each.file.uri, 0, each.file.size)], worker.run)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write_files, made)
        while not wait([writing], PROGRESS_SECONDS).done:
            progress(f"{counted.value.decoded:,} of {len(photos):,} photos done")
    writing.result()
    tally += counted.value
    if not tally.decoded:
        raise nothing_read(flags.input, tally)
    if refusals:
        files.write(f"{flags.output}/data/part-{len(tasks):05}.jsonl", b"".join(refusals))

    figures = {
        "filesIgnored": tally.ignored,
        "photos": tally.decoded,
        "objects": tally.classes.total(),
        "threshold": flags.threshold,
        "partitions": len(tasks),
        "classCounts": dict(sorted(tally.classes.items(), key=lambda item: (-item[1], item[0]))),
        "gallery": [
            {"name": uri[len(root) :], "preview": name, "classCounts": tally.previews[uri]}
            for uri, name in previews.items()
            if uri in tally.previews
        ],
    }
    write_metrics(spark, flags.output, tally.decoded + tally.skipped.total(), tally.skipped, figures)
    progress(
        f"found {tally.classes.total():,} objects in {tally.decoded:,} photos; "
        f"unreadable photos: {tally.skipped.total():,}; other files: {tally.ignored:,}"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(parse_flags(), Path(folder))
