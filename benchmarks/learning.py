"""How much a few corrections teach, and how quickly: python -m benchmarks.learning outlines|classes|speed DATA WORK

DATA holds the public sets, in sections/ and smears/. WORK is a folder for what is made on the way.
"""

import argparse
import os
import shutil
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import shapely

from cellseg_desktop import count_cells, open_slide
from cellseg_desktop.geometry.masks import outlines_of_labels
from cellseg_desktop.jobs.class_learning import learn_classes, save_learned
from cellseg_desktop.jobs.evaluation import evaluate_model
from cellseg_desktop.jobs.scales import state_pixel_size
from cellseg_desktop.review import Case, Cells, Edit, Review
from cellseg_desktop.review.edits import reclassify_cells
from cellseg_desktop.segmentation.model_folder import Model, find_model
from cellseg_desktop.training.complete_regions import mark_complete
from cellseg_desktop.training.data_sets.reading import read_items
from cellseg_desktop.training.samples import Sample, read_samples
from cellseg_desktop.training.tuning import Request

SECTION_UM, SMEAR_UM = 0.25, 0.19
CORRECTED_CELLS, CORRECTED_PICTURES, SCORED_PICTURES = 200, 5, 8
EXAMPLES_A_CLASS, BLOOD_CELLS_A_CLASS, BLOOD_STEPS = 10, 150, 200
# Optical densities. Haematoxylin and eosin become nuclear fast red and a light green, as in an iron or trichrome stain.
STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.63, -0.05, -0.77]])
OTHER_STAINS = np.array([[0.15, 0.65, 0.45], [0.95, 0.25, 0.55], [0.0, 0.0, 0.0]])


def outlines(data: Path, work: Path, minutes: float) -> None:
    """Correct 200 cells in another stain, and score other patients' pictures. All are of a training set."""
    from cellseg_desktop.training.fine_tuning import fine_tune

    samples = read_samples(data / "sections/monuseg-train", SECTION_UM)
    samples = [samples[index] for index in np.random.default_rng(0).permutation(len(samples))]
    corrected, scored = samples[:CORRECTED_PICTURES], samples[CORRECTED_PICTURES:][:SCORED_PICTURES]
    reviews = tuple(corrected_review(restained(sample), work / "reviews") for sample in corrected)
    sets = {
        "other stain": write_set([restained(sample) for sample in scored], work / "other-stain"),
        "H&E": write_set(scored, work / "usual-stain"),
    }
    base, started = find_model("section"), time.monotonic()
    [result] = fine_tune(Request(reviews, base.folder, minutes), work / "model", work / "checkpoints", lambda _: None)
    print(f"{result.training_cells} cells trained, {result.held_out_cells} kept, {time.monotonic() - started:.0f} s")
    for name, folder in sets.items():
        items = read_items([folder], um_per_px=SECTION_UM)
        for only in ("blue cell", ""):
            scores = (evaluate_model(items, model, only).scores["f1"] for model in (base, find_model(work / "model")))
            report(f"F1, {name}, {only or 'any class'}", *scores)


def restained(sample: Sample) -> Sample:
    amounts = (-np.log((sample.rgb + 1.0) / 256) @ np.linalg.inv(STAINS)).clip(0)
    return replace(sample, rgb=(255 * np.exp(-amounts @ OTHER_STAINS)).astype(np.uint8))


def write_set(samples: list[Sample], folder: Path) -> Path:
    for sample in samples:
        for kind, picture in (("images", sample.rgb[..., ::-1]), ("labels", sample.labels.astype(np.uint16))):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(folder / kind / f"{sample.name}.png", picture)
    return folder


def corrected_review(sample: Sample, folder: Path) -> Path:
    """With the set's own outlines, and a complete square in the middle that holds its share of the corrected cells."""
    path = write_set([sample], folder) / "images" / f"{sample.name}.png"
    with open_slide(path) as slide, Review.open_or_create(folder / f"{sample.name}.cellseg", slide) as review:
        state_pixel_size(review, SECTION_UM)
        classes = review.classes_named(["blue cell"])
        cells = Cells.new(outlines_of_labels(sample.labels)[1], classes[0].id)
        review.apply(Edit("Draw", added=cells, classes=classes))
        distances = np.sort(np.abs(cells.centres - slide.box.centre).max(1))
        reach = distances[CORRECTED_CELLS // CORRECTED_PICTURES - 1] + 0.01
        review.apply(mark_complete(review, shapely.Point(slide.box.centre).buffer(reach, cap_style="square")))
    return review.path


def classes(data: Path, work: Path) -> None:
    """Name ten marrow cells of each class, from the training set, for a classifier that has only seen blood."""
    blood = work.parent / "blood-only"
    base = find_model(blood) if blood.is_dir() else blood_only_model(data / "smears/blood-cells-train", blood)
    shutil.copytree(base.folder, Path(os.environ["CELLSEG_HOME"], "data/models/blood-only"))
    with ExitStack() as stack:
        reviews = []
        for item in first_of_each(read_items([data / "smears/marrow-cells-train"]), EXAMPLES_A_CLASS):
            review = count_cells(item.path, base, review=work / f"{item.name}.cellseg", um_per_px=SMEAR_UM)
            reviews.append(stack.enter_context(review))
            central = review.cell_at(*review.slide.box.centre, review.slide.width / 8)
            name_as(review, central, item.central_class)
        learned = learn_classes(Case(reviews))
    print(f"{learned.examples} examples")
    test = read_items([data / "smears/marrow-cells-test"], um_per_px=SMEAR_UM)
    report("Accuracy", *(evaluate_model(test, m).scores["accuracy"] for m in (base, save_learned(learned, "taught"))))


def blood_only_model(folder: Path, out: Path) -> Model:
    """The smear model's outlines, and a classifier from timm's weights, which timm downloads."""
    import torch

    from cellseg_desktop.segmentation.own_models import copy_files
    from cellseg_desktop.segmentation.weights import save_model
    from cellseg_desktop.training.class_tuning import ClassTuning
    from cellseg_desktop.training.crop_views import CropViews, Variation
    from cellseg_desktop.training.crops import UNNAMED, classes_of
    from cellseg_desktop.training.loop import Run
    from cellseg_desktop.training.naming import Lesson, pretrained_classifier, train_classifier
    from cellseg_desktop.training.recipes.smear_classes import STUDENT

    smear = find_model("smear")
    items = first_of_each(read_items([folder], um_per_px=SMEAR_UM), BLOOD_CELLS_A_CLASS)
    crops = [crop for crop in ClassTuning(items, smear, 0).training if crop.class_index != UNNAMED]
    run = Run(1, torch.device("cpu"), steps=BLOOD_STEPS).stage("blood", 1)
    network, targets = pretrained_classifier(STUDENT.spec, STUDENT.weights), np.eye(len(smear.card.classes))
    lesson = Lesson(targets[classes_of(crops)], np.ones(len(crops)), np.zeros((len(crops), len(targets))))
    train_classifier(
        network, CropViews(crops, [Variation()] * len(crops), run.device), lesson, run, STUDENT.learning_rate
    )
    networks = smear.card.networks | {"classifier": {"architecture": "classifier"} | STUDENT.spec}
    copy_files(smear, out)
    return save_model(out, replace(smear.card, name=out.name, networks=networks), {"classifier": network})


def first_of_each(items: list, count: int) -> list:
    seen: Counter[str] = Counter()
    return [item for item in items if seen.update([item.central_class]) or seen[item.central_class] <= count]


def name_as(review: Review, cells: Cells, name: str) -> None:
    named = review.classes_named([name])
    review.apply(replace(reclassify_cells(cells, named[0].id), classes=named))


def speed(data: Path, work: Path) -> None:
    """Learn a new class for about 5,000 cells that the window's worker has just counted."""
    from cellseg_desktop.jobs.count_job import CountJob

    for model, folder, um_per_px, across in (
        ("section", "sections/monuseg-train", SECTION_UM, 4),
        ("smear", "smears/marrow-cells-train", SMEAR_UM, 45),
    ):
        pictures = [cv2.imread(path) for path in sorted((data / folder / "images").iterdir())[: across**2]]
        path = work / f"{model}.bmp"
        cv2.imwrite(path, np.vstack([np.hstack(pictures[row::across]) for row in range(across)]))
        with open_slide(path) as slide, Review.open_or_create(path.with_suffix(".cellseg"), slide) as review:
            state_pixel_size(review, um_per_px)
            job = CountJob(review, slide, model)
            job.start()
            job.wait()
            cells = review.cells_with(review.columns().ids)
            name_as(review, cells.take(np.argsort(cells.areas)[-EXAMPLES_A_CLASS:]), "large")
            started = time.monotonic()
            learn_classes(Case([review]))
            print(f"{model:<24}{len(cells):>7,} cells{time.monotonic() - started:7.1f} s")


def report(name: str, before: float, after: float) -> None:
    print(f"{name:<28}{before:7.3f} ->{after:7.3f}   error {(1 - after) / (1 - before) - 1:+.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["outlines", "classes", "speed"])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--minutes", type=float, default=3)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=arguments.work) as scratch:
        os.environ["CELLSEG_HOME"] = scratch
        measure = {"outlines": partial(outlines, minutes=arguments.minutes), "classes": classes, "speed": speed}
        measure[arguments.what](arguments.data, Path(scratch))


if __name__ == "__main__":
    main()
