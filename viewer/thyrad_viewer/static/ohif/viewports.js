// OHIF's viewports, as the cards need a viewer to be (see cards/panel.js).

import { h, render } from "../dom.js";
import { outlines } from "../outlines.js";

const FORMS = {
  RectangleROI: "box",
  EllipticalROI: "ellipse",
  CircleROI: "ellipse",
  PlanarFreehandROI: "outline",
  SplineROI: "outline",
  LivewireContour: "outline",
};

const dot = (a, b) => a.reduce((sum, value, axis) => sum + value * b[axis], 0);

export function libraries(extensionManager) {
  const { exports } = extensionManager.getModuleEntry("@ohif/extension-cornerstone.utilityModule.common");
  return exports.getCornerstoneLibraries();
}

export class Viewports {
  sameOrigin = false;
  hint = "To score a nodule, draw round it with an ROI tool.";
  panel = null;

  #services;
  #commands;
  #extensions;
  #cornerstone;
  #annotations;
  #studyUid;
  #drawn = []; // the ids of what the reader has drawn since the panel opened, not what an SR brought
  #nodules = [];
  #selected = null;
  #followed = null; // the image whose nodule's card was last opened
  #closing = new AbortController();
  #subscriptions;

  constructor({ servicesManager, commandsManager, extensionManager }, studyUid) {
    const { cornerstone, cornerstoneTools } = libraries(extensionManager);
    [this.#services, this.#commands, this.#extensions] = [
      servicesManager.services,
      commandsManager,
      extensionManager,
    ];
    [this.#cornerstone, this.#annotations] = [cornerstone, cornerstoneTools.annotation.state];
    this.#studyUid = studyUid;
    const { measurementService } = this.#services;
    const { MEASUREMENT_ADDED, MEASUREMENT_REMOVED, MEASUREMENTS_CLEARED } = measurementService.EVENTS;
    this.#subscriptions = [
      measurementService.subscribe(MEASUREMENT_ADDED, ({ measurement }) => this.#add(measurement)),
      ...[MEASUREMENT_REMOVED, MEASUREMENTS_CLEARED].map((event) =>
        measurementService.subscribe(event, () => this.panel.render()),
      ),
    ];
    // The event does not bubble, but it can be captured.
    const options = { capture: true, signal: this.#closing.signal };
    document.addEventListener(cornerstone.Enums.Events.IMAGE_RENDERED, () => this.#drawOutlines(), options);
  }

  close() {
    this.#subscriptions.forEach(({ unsubscribe }) => unsubscribe());
    this.#closing.abort();
  }

  show(view) {
    const { displaySetService, viewportGridService, cornerstoneViewportService } = this.#services;
    const isIt = (instance) => instance.SOPInstanceUID === view.sop_instance_uid;
    const displaySet = displaySetService
      .getDisplaySetsForSeries(view.series_uid)
      .find((set) => set.instances?.some(isIt));
    if (!displaySet) throw new Error("This viewer has not loaded that image.");
    const imageId = this.#extensions
      .getActiveDataSource()[0]
      .getImageIdsForDisplaySet(displaySet)
      .find((id) => {
        const { uid, frame } = this.#frameOf(id);
        return uid === view.sop_instance_uid && frame === (view.frame ?? 1);
      });
    const viewportId = viewportGridService.getActiveViewportId();
    const displaySetInstanceUIDs = [displaySet.displaySetInstanceUID];
    const viewport = cornerstoneViewportService.getCornerstoneViewport(viewportId);
    if (
      viewport &&
      viewportGridService.getDisplaySetsUIDsForViewport(viewportId).includes(displaySetInstanceUIDs[0])
    ) {
      viewport.setViewReference({ referencedImageId: imageId });
      viewport.render();
    } else {
      this.#commands.run("updateStoredPositionPresentation", {
        viewportId,
        displaySetInstanceUIDs,
        referencedImageId: imageId,
      });
      this.#commands.run("setDisplaySetsForViewports", {
        viewportsToUpdate: [{ viewportId, displaySetInstanceUIDs }],
      });
    }
  }

  outline(nodules, selected) {
    [this.#nodules, this.#selected] = [nodules, selected];
    this.#drawOutlines();
  }

  drawing() {
    const measurement = this.#latest();
    if (!measurement) return null;
    const { toolName, referencedImageId } = measurement;
    const { uid, frame } = this.#frameOf(referencedImageId);
    const { axes, toImage } = this.#plane(referencedImageId);
    const points = toolName === "CircleROI" ? diameters(measurement.points, axes) : measurement.points;
    return { form: FORMS[toolName], points: points.map(toImage), sop_instance_uid: uid, frame };
  }

  discard() {
    const measurement = this.#latest();
    if (measurement) this.#services.measurementService.remove(measurement.uid);
  }

  #add({ uid }) {
    this.#drawn.push(uid);
    this.panel.render();
  }

  /** The last closed region that was drawn on an image of this study. */
  #latest() {
    const usable = (measurement) =>
      measurement?.toolName in FORMS &&
      measurement.referenceStudyUID === this.#studyUid &&
      measurement.referencedImageId &&
      this.#annotations.getAnnotation(measurement.uid)?.data.contour?.closed !== false;
    return this.#drawn.map((uid) => this.#services.measurementService.getMeasurement(uid)).findLast(usable);
  }

  #frameOf(imageId) {
    const { SOPInstanceUID, frameNumber } = this.#cornerstone.metaData.get("instance", imageId) ?? {};
    return { uid: SOPInstanceUID, frame: Number(frameNumber || 1) };
  }

  /** Between Cornerstone's world and DICOM columns and rows, in which the first pixel's centre is (0.5, 0.5). */
  #plane(imageId) {
    const plane = this.#cornerstone.metaData.get("imagePlaneModule", imageId);
    const origin = plane.imagePositionPatient ?? [0, 0, 0];
    const axes = [plane.rowCosines ?? [1, 0, 0], plane.columnCosines ?? [0, 1, 0]];
    const spacing = [plane.columnPixelSpacing || 1, plane.rowPixelSpacing || 1];
    return {
      axes,
      toImage: (world) => axes.map((axis, i) => (dot(world, axis) - dot(origin, axis)) / spacing[i] + 0.5),
      toWorld: (point) =>
        origin.map(
          (start, d) =>
            start +
            dot(
              point.map((at, i) => (at - 0.5) * spacing[i]),
              axes.map((axis) => axis[d]),
            ),
        ),
    };
  }

  #follow() {
    const { viewportGridService, cornerstoneViewportService } = this.#services;
    const viewport = cornerstoneViewportService.getCornerstoneViewport(
      viewportGridService.getActiveViewportId(),
    );
    const imageId = this.#nodules.length > 0 && viewport?.getCurrentImageId?.();
    if (!imageId || this.#frameOf(imageId).uid === this.#followed) return;
    this.#followed = this.#frameOf(imageId).uid;
    this.panel.follow(this.#followed);
  }

  #drawOutlines() {
    for (const { viewport } of this.#cornerstone.getEnabledElements()) {
      const imageId = viewport.getCurrentImageId?.();
      const plane = imageId && this.#plane(imageId);
      const toScreen = (point) => viewport.worldToCanvas(plane.toWorld(point));
      render(
        this.#overlay(viewport.element),
        imageId && outlines(this.#nodules, this.#selected, this.#frameOf(imageId), toScreen),
      );
    }
    this.#follow();
  }

  #overlay(element) {
    let overlay = element.querySelector(":scope > .thyrad-outlines");
    if (!overlay) {
      overlay = element.appendChild(h("svg.thyrad-outlines"));
      overlay.style.cssText = "position: absolute; inset: 0; width: 100%; height: 100%; pointer-events: none";
    }
    return overlay;
  }
}

/** The ends of a circle's diameters along `axes`. On pixels that are not square, they are an ellipse's. */
function diameters([centre, rim], axes) {
  const radius = Math.hypot(...centre.map((at, d) => rim[d] - at));
  return axes.flatMap((axis) =>
    [-radius, radius].map((reach) => centre.map((at, d) => at + reach * axis[d])),
  );
}
