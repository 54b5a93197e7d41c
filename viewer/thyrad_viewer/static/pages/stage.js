// The image on the study page: its outlines, the other images, and drawing a box by pointer or keyboard.

import { path } from "../api.js";
import { button, h, render } from "../dom.js";
import { outlines } from "../outlines.js";
import { dotted } from "../words.js";

const SMALLEST_DRAG_PX = 6;
const PET_FIELD = 5; // how many times the lesion's extent is shown of a PET slice, which is mostly not neck
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Stage {
  sameOrigin = true;
  panel = null;

  #canvas = h("svg.canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "Image. Press B to draw a box.",
  });
  #controls = h("div.controls");
  #strip = h("div.strip", { role: "group", "aria-label": "Images" });
  #pictures = [];
  #shown = null; // {uid, frame}
  #box = null; // two opposite corners, as DICOM columns and rows
  #dragging = false;
  #nodules = [];
  #selected = null;
  #outlined = true;
  #listedFor = null;
  #unreadable = new Set();

  constructor(root) {
    root.append(this.#canvas, this.#controls, this.#strip);
    this.#canvas.onpointerdown = (event) => this.#startBox(event);
    this.#canvas.onpointermove = (event) =>
      this.#dragging && this.#setBox([this.#box[0], this.#toImage(event)]);
    this.#canvas.onpointerup = this.#canvas.onpointercancel = () => this.#endBox();
    this.#canvas.onkeydown = (event) => this.#onKey(event);
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
  }

  get hint() {
    return this.#picture?.modality === "US" ? "To score a nodule, drag a box round it on the image." : "";
  }

  show(view) {
    this.#open(view.sop_instance_uid, view.frame ?? 1);
  }

  outline(nodules, selected) {
    const view = nodules.find(({ id }) => id === selected)?.views[0];
    // Unless the reader is drawing, the image follows the open card.
    if (view && selected !== this.#selected && !this.#box && !this.#shows(nodules, selected)) {
      this.#shown = { uid: view.sop_instance_uid, frame: view.frame ?? 1 };
    }
    [this.#nodules, this.#selected] = [nodules, selected];
    this.#draw();
  }

  drawing() {
    if (!this.#box || this.#dragging) return null;
    return { form: "box", points: this.#box, sop_instance_uid: this.#shown.uid, frame: this.#shown.frame };
  }

  discard() {
    this.#box = null;
    this.panel.render();
  }

  /** Lists the study's images again, if it has changed. */
  async update(study) {
    if (!study || this.#listedFor === study.updated_at) return;
    this.#listedFor = study.updated_at;
    try {
      this.#pictures = study.state === "held" ? [] : await this.panel.live.get("/images");
    } catch {
      this.#listedFor = null; // the status line says what is wrong
    }
    if (!this.#picture && this.#pictures.length)
      this.#shown = { uid: this.#pictures[0].sop_instance_uid, frame: 1 };
    this.panel.render();
  }

  get #picture() {
    return this.#pictures.find((picture) => picture.sop_instance_uid === this.#shown?.uid);
  }

  #shows(nodules, id) {
    return nodules
      .find((nodule) => nodule.id === id)
      ?.views.find((view) => view.sop_instance_uid === this.#shown?.uid);
  }

  #open(uid, frame) {
    if (uid !== this.#shown?.uid || frame !== this.#shown.frame) this.#box = null;
    this.#shown = { uid, frame };
    this.panel.render();
  }

  /** The scale and offset that fit the image, or the part of a PET slice round the lesion, into the canvas. */
  get #fit() {
    const { columns, rows, pixel_aspect: aspect, modality } = this.#picture;
    const { width, height } = this.#canvas.getBoundingClientRect();
    let [centre, extent] = [
      [columns / 2, rows / 2],
      [columns, rows],
    ];
    const lesion = modality === "PT" && this.#shows(this.#nodules, this.#selected);
    if (lesion) {
      const ranges = [0, 1]
        .map((axis) => lesion.outline.map((point) => point[axis]))
        .map((v) => [Math.min(...v), Math.max(...v)]);
      const field = Math.max(columns / 4, ...ranges.map(([low, high]) => (high - low) * PET_FIELD));
      if (field < columns) [centre, extent] = [ranges.map(([low, high]) => (low + high) / 2), [field, field]];
    }
    const across = Math.min(width / extent[0], height / (extent[1] * aspect));
    const scale = [across, across * aspect];
    return { scale, offset: [width / 2 - centre[0] * scale[0], height / 2 - centre[1] * scale[1]] };
  }

  #toImage(event) {
    const { left, top } = this.#canvas.getBoundingClientRect();
    const { scale, offset } = this.#fit;
    return [event.clientX - left, event.clientY - top].map((at, axis) => (at - offset[axis]) / scale[axis]);
  }

  #setBox(corners) {
    const limits = [this.#picture.columns, this.#picture.rows];
    this.#box = corners.map((corner) =>
      corner.map((at, axis) => Math.round(Math.min(Math.max(at, 0), limits[axis]))),
    );
    this.#draw();
  }

  #startBox(event) {
    if (event.button !== 0 || this.#picture?.modality !== "US") return;
    this.#canvas.setPointerCapture(event.pointerId);
    this.#dragging = true;
    this.#setBox([this.#toImage(event), this.#toImage(event)]);
  }

  #endBox() {
    if (!this.#dragging) return;
    this.#dragging = false;
    const [from, to] = this.#box;
    if (this.#fit.scale.some((scale, axis) => Math.abs(to[axis] - from[axis]) * scale < SMALLEST_DRAG_PX))
      this.#box = null;
    this.panel.render();
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || this.#picture?.modality !== "US") return;
    const { columns, rows } = this.#picture;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (key === "b")
      this.#setBox([
        [columns * 0.4, rows * 0.4],
        [columns * 0.6, rows * 0.6],
      ]);
    else if (!this.#box) return;
    else if (key === "Enter") this.panel.scoreDrawing();
    else if (key === "Escape") this.#box = null;
    else if (key in ARROWS) {
      const step = event.altKey ? 1 : 4;
      const moved = (corner) => corner.map((at, axis) => at + ARROWS[key][axis] * step);
      this.#setBox([event.shiftKey ? this.#box[0] : moved(this.#box[0]), moved(this.#box[1])]);
    } else return;
    event.preventDefault();
    this.panel.render();
  }

  #draw() {
    const picture = this.#picture;
    render(this.#canvas, picture ? this.#layers(picture) : this.#message(this.#absence()));
    render(this.#controls, picture && this.#controlsFor(picture));
    render(
      this.#strip,
      this.#pictures.length > 1 && this.#pictures.map((p, index) => this.#thumbnail(p, index)),
    );
  }

  #absence() {
    const study = this.panel?.live.study;
    if (!study) return "";
    return study.state === "held" ? "Images are hidden while the study is held." : "No image to show yet.";
  }

  #message(text) {
    return h("text.absent", { x: "50%", y: "50%" }, text);
  }

  #layers({ sop_instance_uid: uid, columns, rows }) {
    const { scale, offset } = this.#fit;
    const toScreen = (point) => point.map((at, axis) => at * scale[axis] + offset[axis]);
    const href = this.panel.live.url(path`/images/${uid}?frame=${this.#shown.frame}`);
    if (this.#unreadable.has(href)) return this.#message("This image cannot be shown.");
    const onerror = () => (this.#unreadable.add(href), this.#draw());
    const place = { x: offset[0], y: offset[1], width: columns * scale[0], height: rows * scale[1] };
    const [from, to] = this.#box?.map(toScreen) ?? [];
    return [
      // Keyed, so that one image is never left on the screen under another's outlines.
      h("image", { "data-key": uid, href, onerror, preserveAspectRatio: "none", ...place }),
      this.#outlined && outlines(this.#nodules, this.#selected, this.#shown, toScreen),
      from && h("path.box", { d: `M${from} H${to[0]} V${to[1]} H${from[0]} Z` }),
    ];
  }

  #controlsFor({ sop_instance_uid: uid, description, frames, modality }) {
    const toggle = () => ((this.#outlined = !this.#outlined), this.#draw());
    const oninput = (event) => this.#open(uid, event.target.valueAsNumber);
    const keys = this.#box
      ? "Arrows move · Shift+arrows resize · Enter scores · Esc discards"
      : "B draws a box";
    return [
      h("span.caption", description),
      frames > 1 &&
        h(
          "label.frames",
          `Frame ${this.#shown.frame} of ${frames}`,
          h("input", { type: "range", min: 1, max: frames, value: this.#shown.frame, oninput }),
        ),
      modality === "US" && h("span.keys", keys),
      button("Outlines", toggle, { "aria-pressed": this.#outlined }),
    ];
  }

  #thumbnail({ sop_instance_uid: uid, description }, index) {
    const viewOn = (nodule) => nodule.views.find((view) => view.sop_instance_uid === uid);
    const here = this.#nodules.filter(viewOn);
    const open = () => {
      this.#open(uid, here.map(viewOn)[0]?.frame ?? 1);
      this.panel.follow(uid);
    };
    const src = this.panel.live.url(path`/images/${uid}?thumbnail=true`);
    const caption = here.map(({ label }) => label).join(", ") || `Image ${index + 1}`;
    return button([h("img", { loading: "lazy", src, alt: "" }), h("span", caption)], open, {
      "data-key": uid,
      title: dotted(caption, description),
      "aria-current": uid === this.#shown?.uid,
    });
  }
}
