"""Labels for red cells in sections, which no public set outlines.

Drawn red cells, pasted into real tissue, teach the class; look-alikes drawn in the same way keep the network from
learning the drawing instead. A few real ones, found by colour and model-checked, anchor it.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from cellseg_desktop.training.fields import distance_inside, glass_colour
from cellseg_desktop.training.samples import Sample

RED_CELL = 1  # class index


def with_real_red_cells(sample: Sample, points: Sequence[tuple[int, int]]) -> Sample:
    """Outline the red cell at each point by its colour. Spots like them elsewhere in the picture are ignored."""
    if not points:
        return sample
    per_um, free = 1 / sample.um_per_px, sample.labels == 0
    lab = cv2.cvtColor(np.exp(-_density(sample.rgb)).clip(0, 1), cv2.COLOR_RGB2Lab)
    redness = _smooth(lab[..., 1] + 0.7 * lab[..., 2], 0.3 * per_um)
    labels, classes, (rows, columns) = sample.labels.copy(), sample.class_by_id(), np.indices(free.shape)
    for x, y in points:
        near = np.hypot(columns - x, rows - y) < 4 * per_um
        edge = 0.6 * redness[y, x] + 0.4 * np.percentile(redness[near], 30)
        pieces = cv2.connectedComponents(_opened(near & (redness > edge) & (labels == 0), per_um), connectivity=4)[1]
        labels[(pieces == pieces[y, x]) & (pieces > 0)] = len(classes)
        classes = np.append(classes, RED_CELL)
    least = max(0.85 * min(redness[y, x] for x, y in points), np.percentile(redness, 97))
    alike = _opened(free & (redness > least), 1.5 * per_um)
    ignore = (cv2.dilate(alike, _disc(2 * per_um)) > 0) & (labels == 0)
    rims = cv2.dilate((free & (labels > 0)).view(np.uint8), _disc(2 * per_um)) > 0
    return replace(sample, labels=labels, classes=classes, ignore=ignore & ~rims)


def with_red_cells(sample: Sample, random: np.random.Generator) -> Sample:
    """The sample with red cells drawn in: scattered, in rows, and packed into pools."""
    per_um = 1 / sample.um_per_px
    density, shape = _density(sample.rgb), sample.labels.shape
    tissue = _eosin_colour(density, sample.labels)
    pools = _blotches(shape, random.uniform(6, 25) * per_um, random.choice([0, 0.04, 0.12, 0.3, 0.6]), random)
    labels = _without_cells_in(sample.labels, pools & (random.random() < 0.8))
    cleared = (sample.labels > 0) & (labels == 0)
    cleared = (cv2.dilate(cleared.view(np.uint8), _disc(2 * per_um)) > 0) | (pools & (random.random() < 0.6))
    free = labels == 0
    plasma = tissue * random.choice([0, 0.2, 0.5, 0.9]) * (1 + 0.15 * _noise(shape, per_um, random))[..., None]
    density = _blend(density, plasma, cleared & free, 0.4 * per_um)
    diameter = random.uniform(3.8, 7.4) * per_um
    places = _scatter(shape, int(random.integers(0, 14)), random)
    decoys = _shapes(places, diameter * random.uniform(0.7, 2), shape, random)
    decoys *= free & ~pools
    density = _paint(density, decoys, _decoy_colour(tissue, random), per_um, random)
    centres = np.concatenate([_packed(pools, diameter, random), _strays(shape, diameter, random)])
    whole = _shapes(_spaced(centres, 0.62 * diameter), diameter, shape, random)
    cells = whole * free
    areas, whole_areas = (np.bincount(ids.ravel(), minlength=whole.max() + 1) for ids in (cells, whole))
    cells *= ((areas > 0.7 * whole_areas) & (areas > 0.15 * diameter**2))[cells]
    density = _paint(density, cells, _red_colour(tissue, random), per_um, random)
    rgb = _picture(density, sample.rgb)
    stored = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(60, 98))])[1]
    classes = sample.class_by_id()
    return replace(
        sample,
        rgb=cv2.imdecode(stored, cv2.IMREAD_COLOR),  # type: ignore[arg-type]
        labels=np.where(cells > 0, cells + len(classes) - 1, labels).astype(np.int32),
        classes=np.append(classes, np.full(cells.max(), RED_CELL)),
        ignore=None if sample.ignore is None else sample.ignore & (cells == 0) & ~cleared,
    )


def with_brown_stain(sample: Sample, random: np.random.Generator) -> Sample:
    """The sample with patches of DAB or iron pigment in place of its eosin. Brown is never a red cell."""
    density, shape = _density(sample.rgb), sample.labels.shape
    eosin = np.clip(density[..., 1] - 1.08 * density[..., 0], 0, None)
    patches = np.clip(0.6 + _noise(shape, random.uniform(2, 15) / sample.um_per_px, random), 0, 2)
    brown = _smooth((0.25 + eosin) * patches * np.where(sample.labels > 0, 0.2, 1), 1) * random.uniform(0.6, 1.6)
    colour = np.array([random.uniform(0.4, 0.6), 0.8, random.uniform(1, 1.25)])
    density = (density - eosin[..., None] * [0.07, 1, 0.4]) * random.uniform(0.5, 1) + brown[..., None] * colour
    return replace(sample, rgb=_picture(density, sample.rgb))


def _picture(density: NDArray, lit_like: NDArray) -> NDArray[np.uint8]:
    return np.clip(np.exp(-density) * glass_colour(lit_like), 0, 255).astype(np.uint8)


def _density(rgb: NDArray) -> NDArray[np.float32]:
    return -np.log(np.maximum(rgb, 2) / glass_colour(rgb).astype(np.float32))


def _eosin_colour(density: NDArray, labels: NDArray) -> NDArray[np.float32]:
    """The density of the more strongly stained cytoplasm and stroma."""
    between = np.vstack([density[::4, ::4][labels[::4, ::4] == 0], [0.15, 0.4, 0.25]])
    low, high = np.percentile(between[:, 1], [50, 90])
    return np.maximum(between[(low <= between[:, 1]) & (between[:, 1] <= high + 0.1)].mean(0), 0.02).astype(np.float32)


def _red_colour(tissue: NDArray, random: np.random.Generator) -> NDArray:
    """Denser in green than the tissue, and passing more red: from orange-red to crimson."""
    red = min(tissue[0] * random.uniform(0.5, 1.4), 0.9) + random.uniform(0, 0.28)
    contrast = random.random() ** 2  # real ones are more often faint than vivid
    green = red + max((tissue[1] - tissue[0]) * (1.15 + 0.55 * contrast), 0.45 + 0.85 * contrast)
    return np.array([red, green, red + (green - red) * random.uniform(0.4, 0.9)])


def _decoy_colour(tissue: NDArray, random: np.random.Generator) -> NDArray:
    """Cytoplasm, or brown pigment."""
    if random.random() < 0.7:
        return tissue * random.uniform(0.5, 1.15)
    return np.array([0.5, 0.8, random.uniform(1, 1.3)]) * random.uniform(0.6, 1.8)


def _paint(density: NDArray, cells: NDArray, colour: NDArray, per_um: float, random: np.random.Generator) -> NDArray:
    """Draw these shapes as glassy bodies, with a seam where two touch and sometimes a pale centre or a halo."""
    count, shape = cells.max() + 1, cells.shape
    inward = distance_inside(cells) / per_um
    pallor = (random.random(count) < random.random() ** 2) * random.uniform(0.1, 0.65, count)
    thickness = np.exp(random.normal(0, random.uniform(0.03, 0.14), count)).astype(np.float32)[cells]
    thickness *= 1 - pallor.astype(np.float32)[cells] * np.clip(inward / random.uniform(0.9, 1.3) - 1.2, 0, 1)
    seam = random.uniform(0.2, 0.75) if random.random() < 0.8 else -random.uniform(0.2, 0.4)
    thickness *= 1 - seam * np.exp(-inward / random.uniform(0.25, 0.7))
    thickness *= 1 + random.uniform(0.02, 0.1) * _noise(shape, random.uniform(0.4, 1.2) * per_um, random)
    colours = (colour * np.exp(random.normal(0, 0.03, (count, 3)))).astype(np.float32)
    rim = random.uniform(0, 0.35) * (random.random() < 0.5) * np.exp(-inward / 0.4)
    bodies = colours[cells] * thickness[..., None] + rim[..., None]
    focus = (0.15 + 0.65 * random.random() ** 2) * per_um
    if random.random() < 0.35:
        halo = (cv2.dilate((cells > 0).view(np.uint8), _disc(random.uniform(0.7, 1.6) * per_um)) > 0) & (cells == 0)
        density = _blend(density, density * random.uniform(0.3, 0.8), halo, focus)
    grain = density - _smooth(density, 0.2 * per_um)
    drawn = _blend(density, bodies + random.uniform(0, 0.2) * (density - density.mean((0, 1))), cells > 0, focus)
    return drawn + grain * (cells > 0)[..., None] * random.uniform(0.3, 1)


def _shapes(centres: NDArray, diameter: float, shape: tuple[int, ...], random: np.random.Generator) -> NDArray:
    """Labels of discs, ovals and bent edge-on cells, which press on or overlap each other."""
    count = len(centres)
    edge_on = random.random(count) < random.uniform(0, 0.45)
    length = diameter / 2 * np.exp(random.normal(0, 0.1, count)) * np.where(edge_on, 1.15, 1)
    width = length * np.where(edge_on, random.uniform(0.35, 0.6, count), random.uniform(0.68, 1, count))
    bend = random.normal(0, 0.25, count) * np.where(edge_on, 1.6, 0.5)
    lobes, angle, phase = random.uniform(0, 0.07, count), *random.uniform(0, 2 * np.pi, (2, count))
    above = random.random(count) * random.choice([0, 0.3, 2])
    table = np.column_stack([centres, length, width, bend, angle, lobes, phase, above])
    return _stamp(table, np.zeros(shape, np.int32))


@njit(cache=True, nogil=True)
def _stamp(table: NDArray, labels: NDArray) -> NDArray:
    claim = np.full(labels.shape, np.inf)
    for index in range(len(table)):
        centre_x, centre_y, length, width, bend, angle, lobes, phase, above = table[index]
        reach, cos, sin = 1.4 * length, np.cos(angle), np.sin(angle)
        for y in range(max(0, int(centre_y - reach)), min(labels.shape[0], int(centre_y + reach) + 1)):
            for x in range(max(0, int(centre_x - reach)), min(labels.shape[1], int(centre_x + reach) + 1)):
                along = ((x - centre_x) * cos + (y - centre_y) * sin) / length
                across = ((y - centre_y) * cos - (x - centre_x) * sin - bend * length * (along**2 - 0.3)) / width
                radius = np.hypot(along, across)
                if radius < 1.1 and radius < 1 + lobes * np.cos(3 * np.arctan2(across, along) + phase):  # noqa: SIM102
                    if radius - above < claim[y, x]:
                        labels[y, x], claim[y, x] = index + 1, radius - above
    return labels


def _packed(pools: NDArray, diameter: float, random: np.random.Generator) -> NDArray:
    """Centres on a shaken honeycomb, inside the pools."""
    spacing = diameter * random.uniform(0.72, 1.15)
    rows, columns = np.mgrid[: int(pools.shape[0] / spacing / 0.87) + 1, : int(pools.shape[1] / spacing) + 1]
    centres = np.column_stack([(columns + rows % 2 / 2).ravel(), rows.ravel() * 0.87]) * spacing
    centres += random.normal(0, spacing * random.uniform(0.08, 0.25), centres.shape)
    x, y = np.clip(centres, 0, np.array(pools.shape[::-1]) - 1).astype(int).T
    return centres[pools[y, x]]


def _strays(shape: tuple[int, ...], diameter: float, random: np.random.Generator) -> NDArray:
    """Centres of lone cells, and of short rows as in a capillary."""
    starts = _scatter(shape, random.choice([3, 10, 30, 80]), random)
    turns = np.cumsum(random.normal(0, 0.5, (len(starts), 5)), 1) + random.uniform(0, 2 * np.pi, (len(starts), 1))
    rows = starts[:, None] + np.cumsum(np.stack([np.cos(turns), np.sin(turns)], -1), 1) * 0.85 * diameter
    return rows[np.arange(5) < random.geometric(0.6, (len(starts), 1))]


def _scatter(shape: tuple[int, ...], count: int, random: np.random.Generator) -> NDArray:
    return random.random((count, 2)) * shape[::-1]


def _spaced(centres: NDArray, least: float) -> NDArray:
    from scipy.spatial import KDTree

    return np.delete(centres, KDTree(centres).query_pairs(least, output_type="ndarray")[:, 1], 0)


def _without_cells_in(labels: NDArray, area: NDArray) -> NDArray:
    covered = np.bincount(labels[area], minlength=labels.max() + 1) > 0.7 * np.bincount(labels.ravel())
    return labels * ~covered[labels]


def _blotches(shape: tuple[int, ...], size: float, share: float, random: np.random.Generator) -> NDArray:
    noise = _noise(shape, size, random)
    return noise > np.quantile(noise[::4, ::4], 1 - share)


def _noise(shape: tuple[int, ...], size: float, random: np.random.Generator) -> NDArray[np.float32]:
    coarse = random.standard_normal([int(side / size / 2) + 2 for side in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)  # type: ignore[return-value]


def _blend(under: NDArray, over: NDArray, mask: NDArray, softness: float) -> NDArray[np.float32]:
    inside = mask.astype(np.float32)
    return under * (1 - _smooth(inside, softness))[..., None] + _smooth(over * inside[..., None], softness)


def _smooth(picture: NDArray, sigma: float) -> NDArray:
    return cv2.GaussianBlur(picture.astype(np.float32, copy=False), (0, 0), sigma)


def _disc(diameter: float) -> NDArray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(diameter) | 1,) * 2)


def _opened(mask: NDArray, diameter: float) -> NDArray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _disc(diameter))
