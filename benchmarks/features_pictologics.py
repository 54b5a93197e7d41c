"""pictologics' side of benchmarks.features, run in its own environment.

For each region's file named on standard input, it prints the median CPU time of seven runs in milliseconds:
through its pipeline, and on a bounding box also by calling its feature functions directly.
"""

import json
import sys
import time
from functools import partial
from statistics import median

import numpy as np
from pictologics import Image, RadiomicsPipeline
from pictologics.features import intensity, texture
from pictologics.preprocessing import discretise_image

TEXTURES = ["glcm", "glrlm", "glszm", "ngldm", "ngtdm"]


def by_pipeline(pixels, mask, bins):
    steps = [
        {"step": "discretise", "params": {"method": "FBS", **bins}},
        {"step": "extract_features", "params": {"families": ["intensity", *TEXTURES]}},
    ]
    pipeline = RadiomicsPipeline().add_config("unfiltered", steps)
    pair = [Image(array, (1.0, 1.0, 1.0), (0.0, 0.0, 0.0)) for array in (pixels, mask)]
    return lambda: pipeline.run(*pair, config_names=["unfiltered"])["unfiltered"]


def by_functions(pixels, mask, bins):
    values = pixels[mask.view(bool)]
    levels = discretise_image(pixels, "FBS", mask, **bins)
    top_level = int((values.max() - bins["min_val"]) // bins["bin_width"]) + 1
    textures = texture.calculate_all_texture_features(levels, mask, top_level, families=TEXTURES)
    return intensity.calculate_intensity_features(values) | textures


def milliseconds(call):
    times = []
    for _ in range(7):
        start = time.process_time()
        found = call()
        times.append(time.process_time() - start)
    assert np.isfinite(list(dict(found).values())).sum() > 80
    return 1000 * median(times)


def main():
    for path, is_box in map(json.loads, sys.stdin):
        region = np.load(path)
        pixels, inside = (np.ascontiguousarray(np.atleast_3d(region[name]).T) for name in ("pixels", "mask"))
        width = float(region["bin_width"])
        arguments = (
            pixels,
            inside.astype(np.uint8),
            {"bin_width": width, "min_val": pixels[inside].min() // width * width},
        )
        times = {"pipeline": milliseconds(by_pipeline(*arguments))}
        if is_box:
            times["bare functions"] = milliseconds(partial(by_functions, *arguments))
        print(json.dumps(times), flush=True)


if __name__ == "__main__":
    main()
