"""pictologics' side of benchmarks.features, run in its own environment.

For each region's file named on standard input, it prints two times in milliseconds, each the median CPU time
of seven runs: through its pipeline, and by calling its feature functions directly on prepared arrays.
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
    for line in sys.stdin:
        region = np.load(line.strip())
        pixels, inside = (np.ascontiguousarray(np.atleast_3d(region[name]).T) for name in ("pixels", "mask"))
        width = float(region["bin_width"])
        arguments = (
            pixels,
            inside.astype(np.uint8),
            {"bin_width": width, "min_val": pixels[inside].min() // width * width},
        )
        calls = by_pipeline(*arguments), partial(by_functions, *arguments)
        print(json.dumps([milliseconds(call) for call in calls]), flush=True)


if __name__ == "__main__":
    main()
