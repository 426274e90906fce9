"""Outlines for pictures that have none, made by a trained network."""

from dataclasses import replace

import cv2
import numpy as np

from cellseg_desktop.segmentation.network import FastNetwork
from cellseg_desktop.segmentation.watershed import Separation
from cellseg_desktop.training.fields import glass_colour
from cellseg_desktop.training.outlines import predict_labels
from cellseg_desktop.training.samples import Sample

_AGREED_IOU = 0.8
_CHROMATIN_GREEN = 0.42  # a nucleus lets through less than this share of green light


def outlined(sample: Sample, network: FastNetwork, um_per_px: float, separation: Separation) -> Sample:
    return replace(sample, labels=predict_labels(network, sample, um_per_px, separation)[0])


def outlined_where_sure(sample: Sample, network: FastNetwork, um_per_px: float, separation: Separation) -> Sample:
    """Keep the cells that are outlined alike in a second, different view; ignore the rest, and stray chromatin."""
    first = outlined(sample, network, um_per_px, separation).labels
    light = np.minimum(sample.rgb / glass_colour(sample.rgb), 1)
    other_view = replace(sample, rgb=(235 * light[::-1, ::-1] ** 0.8).astype(np.uint8))
    second = outlined(other_view, network, um_per_px * 0.85, separation).labels[::-1, ::-1]
    shared = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(shared, (first, second), 1)
    iou = shared / np.maximum(shared.sum(1, keepdims=True) + shared.sum(0) - shared, 1)
    agreed = iou[:, 1:].max(1, initial=0) > _AGREED_IOU
    labels = first * agreed[first]
    near_cell = cv2.dilate((labels > 0).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    chromatin = (light[..., 1] < _CHROMATIN_GREEN) & (light[..., 2] > 1.4 * light[..., 1]) & ~near_cell
    chromatin = cv2.morphologyEx(chromatin.view(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    doubtful = (cv2.dilate(chromatin, np.ones((17, 17), np.uint8)) > 0) | (((first > 0) | (second > 0)) & ~near_cell)
    return replace(sample, labels=labels, ignore=(doubtful | (first > 0)) & (labels == 0))
