"""pictologics' side of benchmarks.features, run in its own environment.

For each region's file named on standard input, it prints the median CPU time of seven runs in milliseconds.
It calls the feature functions directly, which is quicker than pictologics' pipeline.
"""

import sys
import time
from statistics import median

import numpy as np
from pictologics.features import intensity, texture
from pictologics.preprocessing import discretise_image

FAMILIES = ["glcm", "glrlm", "glszm", "ngldm", "ngtdm"]


def features(pixels, mask, inside, bin_width):
    values = pixels[inside]
    lowest = values.min() - values.min() % bin_width
    levels = discretise_image(pixels, "FBS", mask, bin_width=bin_width, min_val=lowest)
    top_level = int((values.max() - lowest) // bin_width) + 1
    textures = texture.calculate_all_texture_features(levels, mask, top_level, families=FAMILIES)
    return intensity.calculate_intensity_features(values) | textures


def main():
    for line in sys.stdin:
        region = np.load(line.strip())
        pixels, inside = (np.ascontiguousarray(np.atleast_3d(region[name]).T) for name in ("pixels", "mask"))
        arguments = pixels, inside.astype(np.uint8), inside, float(region["bin_width"])
        times = []
        for _ in range(7):
            start = time.process_time()
            found = features(*arguments)
            times.append(time.process_time() - start)
        assert len(found) > 90
        print(1000 * median(times), flush=True)


if __name__ == "__main__":
    main()
