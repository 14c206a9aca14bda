"""Scores a detect run against COCO annotations and prints JSON. Usage: detect_score.py RUN_FOLDER INSTANCES_JSON"""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def score(run: Path, instances: Path) -> dict[str, object]:
    truth = COCO(instances)
    categories = sorted(truth.cats)
    image_ids = {image["file_name"]: image["id"] for image in truth.imgs.values()}
    lines = [line for part in run.glob("data/part-*") for line in part.read_bytes().splitlines()]
    # Copies of a photo count once.
    records = {record["path"].rpartition("/")[2]: record for record in map(json.loads, lines)}.values()

    def result(record: Any, found: Any) -> dict[str, Any]:
        left, top, right, bottom = found["box"]
        return {
            "image_id": image_ids[record["path"].rpartition("/")[2]],
            "category_id": categories[found["classId"] - 1],
            "bbox": [left, top, right - left, bottom - top],
            "score": found["score"],
        }

    def matches(main: dict[str, Any]) -> bool:
        boxes = [box["bbox"] for box in truth.imgToAnns[main["image_id"]] if box["category_id"] == main["category_id"]]
        return bool(boxes) and bool(mask.iou([main["bbox"]], boxes, [0] * len(boxes)).max() >= 0.5)

    results = [result(record, found) for record in records for found in record["objects"]]
    evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    mains = [result(record, record["main"]) for record in records if record["main"]]
    matched = sum(map(matches, mains))
    counts = {"records": len(lines), "mains": len(mains), "mainsMatched": matched}
    return {"ap": evaluation.stats[0], "f1": f1_by_threshold(evaluation), **counts}


def f1_by_threshold(evaluation: COCOeval) -> dict[float, float]:
    """At IoU 0.5, over objects of all sizes. Below the run's own threshold it no longer changes."""
    photos = [each for each in evaluation.evalImgs if each and each["aRng"] == evaluation.params.areaRng[0]]
    objects = sum(np.count_nonzero(each["gtIgnore"] == 0) for each in photos)
    found = [
        (score, match > 0)
        for each in photos
        for score, match, ignored in zip(each["dtScores"], each["dtMatches"][0], each["dtIgnore"][0], strict=True)
        if not ignored
    ]
    kept = {step / 20: [is_true for score, is_true in found if score > step / 20] for step in range(10, 20)}
    return {threshold: round(2 * sum(some) / (objects + len(some)), 3) for threshold, some in kept.items()}


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        scores = score(*map(Path, sys.argv[1:]))
    print(json.dumps(scores))
