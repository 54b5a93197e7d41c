// Nodules' outlines over an image, as SVG in screen pixels.

import { h } from "./dom.js";

/** The outlines on one frame. `toScreen` takes a DICOM column and row. The chosen one is solid, the rest dashed. */
export function outlines(nodules, selected, { uid, frame }, toScreen) {
  const isHere = (view) => view.sop_instance_uid === uid && (view.frame ?? 1) === frame;
  return nodules.flatMap((nodule) =>
    nodule.views.filter(isHere).map((view) => {
      const points = view.outline.map(toScreen);
      const left = points.reduce((least, [x]) => Math.min(least, x), Infinity);
      const top = points.reduce((least, [, y]) => Math.min(least, y), Infinity);
      const isSelected = nodule.id === selected;
      const colour = isSelected ? "#ffd166" : "#8ecae6";
      const line = { points: points.join(" "), fill: "none", stroke: colour, "stroke-width": 1.5 };
      const halo = { stroke: "#000", "stroke-width": 3, "paint-order": "stroke" };
      return h(
        "g",
        { "data-key": view.key },
        h("polyline", { ...line, "stroke-dasharray": !isSelected && "5 4" }),
        h(
          "text",
          { x: left, y: Math.max(top - 8, 14), fill: colour, "font-size": 14, ...halo },
          nodule.label,
        ),
      );
    }),
  );
}
