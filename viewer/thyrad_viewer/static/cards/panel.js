// The cards of one study. thyrad's study page and the OHIF panel each supply a `viewer`:
//   show(view)               bring that view's image onto the screen
//   outline(nodules, id)     draw these nodules' outlines, with the one `id` marked
//   drawing()                the region that the reader has drawn, as the API takes it, or null
//   discard()                remove that region
//   hint                     how to draw one
//   sameOrigin               whether links to the API carry the login

import { button, h, render } from "../dom.js";
import { byLabel } from "../words.js";
import { factSection } from "./facts.js";
import { LiveStudy, PATIENT } from "./live-study.js";
import { needs, noduleCard, overview } from "./nodule.js";
import { foci, holds, skipped, status } from "./notices.js";
import { ReportSection } from "./report.js";

export class Panel {
  selected = null;

  #root;
  #scroller = h("div.scroller");
  #top = h("div.top");
  #report = new ReportSection(this);
  #problems = new Map();
  #known = null; // while a drawing is being scored, the keys of the views that were there before it
  #sendingDrawing = false;
  #clicked = null;

  constructor(root, { api, studyUid, caller, viewer, onChange = () => {} }) {
    this.#root = root;
    this.caller = caller;
    this.viewer = viewer;
    root.replaceChildren(this.#top, this.#scroller);
    this.#scroller.onpointerdown = (event) => (this.#clicked = event.target.closest("button, summary"));
    this.#scroller.onpointerleave = this.#scroller.onwheel = () => this.#letGo();
    this.live = new LiveStudy(api, studyUid, () => {
      onChange(this.live.study);
      this.render();
    });
  }

  close() {
    this.live.stop();
    this.viewer.outline([], null);
  }

  get nodules() {
    return byLabel(this.live.study?.nodules ?? []);
  }

  select(nodule, view = nodule.views[0]) {
    this.#open(nodule);
    this.attempt(
      "top",
      Promise.resolve(view).then((wanted) => this.viewer.show(wanted)),
    );
  }

  /** Opens the card of a nodule on this image, so that the reader does not describe one while seeing another. */
  follow(sopInstanceUid) {
    const here = this.nodules.filter(({ views }) =>
      views.some((view) => view.sop_instance_uid === sopInstanceUid),
    );
    if (here.length && !here.some(({ id }) => id === this.selected)) this.#open(here[0]);
  }

  #open({ id }) {
    if (id === this.selected) return;
    this.selected = id;
    this.#letGo();
    this.render();
    const card = this.#scroller.querySelector(".card[aria-current=true]");
    this.#scroller.scrollTop +=
      card.getBoundingClientRect().top - this.#scroller.getBoundingClientRect().top - 6;
  }

  /** Shows why `promise` failed, at the place `where`, until something there succeeds. */
  async attempt(where, promise) {
    this.#problems.delete(where);
    await promise.catch((error) => {
      const unsaved = error.status === 0 || error.status >= 500;
      this.#problems.set(where, unsaved ? `Not saved: ${error.message}` : error.message);
    });
    this.render();
  }

  problemAt(where) {
    return this.#problems.has(where) && h("p.problem", { role: "alert" }, "⚠ ", this.#problems.get(where));
  }

  render() {
    const { study, problem } = this.live;
    if (!study) {
      const absent = problem?.status === 404 ? " Send it from the PACS, and it will appear here." : "";
      render(this.#top, h("p.status", { role: "status" }, problem ? problem.message + absent : "Loading…"));
      render(this.#scroller);
      return;
    }
    const drawn = this.#justDrawn();
    if (drawn) this.#open(drawn);
    if (!this.nodules.some(({ id }) => id === this.selected)) this.selected = this.nodules[0]?.id ?? null;
    this.#root.classList.toggle("outdated", this.live.outdated);
    this.#keepingPlace(() => {
      render(
        this.#top,
        h("div.state-row", this.#report.copyButton(), status(this)),
        study.state !== "held" && this.#drawingBar(),
        overview(this),
        this.problemAt("top"),
      );
      const cards = this.nodules.map((nodule) => noduleCard(this, nodule));
      render(
        this.#scroller,
        holds(this),
        foci(this),
        cards,
        this.#patient(),
        skipped(this),
        this.#report.view(),
      );
    });
    this.viewer.outline(this.nodules, this.selected);
  }

  /** Sends the region that the reader has drawn: as a new nodule, or as a view of `nodule`. */
  async scoreDrawing(nodule) {
    const drawing = this.viewer.drawing();
    if (!drawing || this.#sendingDrawing) return;
    this.#sendingDrawing = true;
    const versions = nodule ? { version: nodule.id } : {};
    const known = new Set(this.live.study.drawings);
    const sent = this.live.change("POST", "/drawings", { ...drawing, nodule_id: nodule?.id }, versions);
    const onSaved = () => {
      this.#known = known;
      this.viewer.discard();
    };
    await this.attempt("drawing", sent.then(onSaved));
    this.#sendingDrawing = false;
  }

  #drawingBar() {
    const current = this.nodules.find(({ id }) => id === this.selected);
    const drawing = this.viewer.drawing();
    if (!drawing) {
      this.#problems.delete("drawing");
      return h("p.hint", this.viewer.hint);
    }
    const isThere = (view) =>
      view.sop_instance_uid === drawing.sop_instance_uid && (view.frame ?? 1) === drawing.frame;
    return h(
      "div.drawn",
      h(
        "div.buttons",
        button("Score as a new nodule", () => this.scoreDrawing(), { class: "primary" }),
        current &&
          button(`${current.views.some(isThere) ? "Redraw" : "Add to"} ${current.label}`, () =>
            this.scoreDrawing(current),
          ),
        button("Discard", () => this.viewer.discard()),
      ),
      this.problemAt("drawing"),
    );
  }

  #patient() {
    if (!this.nodules.length) return null;
    const { facts } = this.live.vocabulary;
    const names = Object.keys(facts).filter((name) => facts[name].patient);
    return h(
      "div.patient",
      factSection(this, "Patient and labs", PATIENT, names, this.nodules.flatMap(needs)),
    );
  }

  #justDrawn() {
    const isNew = (view) => this.live.study.drawings.includes(view.key) && !this.#known.has(view.key);
    const drawn = this.#known && this.nodules.find((nodule) => nodule.views.some(isNew));
    if (drawn) this.#known = null;
    return drawn;
  }

  /** New results change the height of the text above; what was last clicked must not move from under the pointer. */
  #keepingPlace(change) {
    const anchor = this.#clicked;
    const place = () => anchor.getBoundingClientRect().top;
    const before = anchor && place();
    change();
    if (!anchor?.isConnected) return;
    this.#scroller.style.paddingTop = "";
    this.#scroller.scrollTop += place() - before;
    if (before - place() > 1) this.#scroller.style.paddingTop = `${before - place()}px`;
  }

  #letGo() {
    this.#clicked = null;
    this.#scroller.style.paddingTop = "";
  }
}
