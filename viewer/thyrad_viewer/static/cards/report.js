// The report's text, what else can be done with the study, and who changed what.

import { path } from "../api.js";
import { button, h } from "../dom.js";
import { moment } from "../words.js";

const EVENTS = {
  "drawing.add": "drew an outline",
  "drawing.remove": "removed an outline",
  "nodule.join": "joined two nodules",
  "view.separate": "separated a view",
  "view.kind": "corrected the kind of a view",
  "focus.link": "linked a PET focus",
  "focus.dismiss": "dismissed a PET focus",
  "focus.reopen": "reopened a PET focus",
  "study.rescore": "asked for rescoring",
  "images.fetch": "asked the PACS for missing images",
  "report.deliver": "delivered a report",
  "report.resend": "sent the report again",
  "hold.resolve": "resolved a hold",
};

export class ReportSection {
  #panel;
  #text = null;
  #history = [];
  #fetchedFor = null;
  #copied = false;

  constructor(panel) {
    this.#panel = panel;
  }

  copyButton() {
    const copy = () => this.#panel.attempt("top", this.#copy());
    const label = this.#copied && this.#isCurrent ? "✓ Copied" : "Copy report text";
    return this.#panel.live.study.report && button(label, copy, { disabled: !this.#isCurrent });
  }

  view() {
    const panel = this.#panel;
    const { live } = panel;
    const { report, state, nodules } = live.study;
    this.#refresh();
    const post = (subpath) => () => panel.attempt("report", live.change("POST", subpath));
    const link = (label, subpath) =>
      panel.viewer.sameOrigin && h("a.button", { href: live.url(subpath), target: "_blank" }, label);
    return h(
      "section.report",
      h(
        "div.buttons",
        report && panel.selected && link("Key image", path`/nodules/${panel.selected}/key-image`),
        report && link("SR file", "/report"),
        report && button("Send again", post("/resend")),
        (nodules.length > 0 || ["failed", "not_scored"].includes(state)) &&
          button("Rescore", post("/rescore")),
      ),
      panel.problemAt("report"),
      report &&
        h(
          "details.text",
          h("summary", `Text of report ${report.number}`),
          h("pre", this.#isCurrent ? this.#text.words : "…"),
        ),
      this.#history.length > 0 &&
        h(
          "details.history",
          h("summary", "Who changed what"),
          h(
            "ol",
            this.#history.map((event) => this.#event(event)),
          ),
        ),
      h("p.note", "For research use. Results are unverified, and thyrad is not a medical device."),
    );
  }

  get #isCurrent() {
    const { live } = this.#panel;
    return !live.outdated && this.#text?.number === live.study.report.number;
  }

  /** The text is fetched ahead, since a browser lets a page copy only within the click itself. */
  async #refresh() {
    const { live } = this.#panel;
    const { report, updated_at } = live.study;
    if (live.outdated || this.#fetchedFor === updated_at) return;
    this.#fetchedFor = updated_at;
    try {
      if (report && report.number !== this.#text?.number) {
        const words = await live.get(`/report/text?number=${report.number}`);
        [this.#text, this.#copied] = [{ number: report.number, words }, false];
      }
      this.#history = await live.get("/history");
    } catch {
      this.#fetchedFor = null; // the status line says what is wrong
      return;
    }
    this.#panel.render();
  }

  async #copy() {
    // Browsers offer the clipboard only to HTTPS and loopback.
    if (!navigator.clipboard)
      throw new Error("Without HTTPS, open the report's text below and copy it from there.");
    await navigator.clipboard.writeText(this.#text.words);
    this.#copied = true;
  }

  #event({ at, actor, action, detail }) {
    const label = this.#panel.nodules.find(({ id }) => id === detail.nodule)?.label;
    const form = this.#panel.live.vocabulary.facts[detail.name];
    const spell = (value) => value.replaceAll("_", " ");
    const change = () =>
      detail.new ? `set ${form.title} to ${spell(detail.new)}` : `withdrew ${form.title}`;
    const words =
      action === "fact.set" ? change() + (detail.old ? `, was ${spell(detail.old)}` : "") : EVENTS[action];
    return h("li", h("time", moment(at)), ` ${actor} ${words ?? action}`, label && ` (${label})`);
  }
}
