// One nodule's card: the action, then what it rests on, then what the reader can add.

import { path } from "../api.js";
import { button, h } from "../dom.js";
import { SITES, actionSign, capital, dotted } from "../words.js";
import { DESCRIPTORS, factRows, factSection } from "./facts.js";
import { briefResults, guidelineLine, results } from "./results.js";

const ALWAYS_SHOWN = [...DESCRIPTORS, "site", "size_mm"];
const STIFFNESS = ["emax_kpa", "emean_kpa", "emin_kpa", "qbox_ratio"];

// TI-RADS describes what ultrasound shows, so a PET focus is not asked for it.
const hasUltrasound = (nodule) => nodule.views.some((view) => view.kind !== "pet");

/** Every nodule's action at a glance, since an open card can fill the screen. */
export function overview(panel) {
  const tab = (nodule) => {
    const { code, headline, provisional } = nodule.action;
    const action = h(
      "span.action",
      h("span.sign", { "aria-hidden": true }, actionSign(code)),
      h("span", provisional ? `${headline}, provisional` : headline),
    );
    const title = dotted(nodule.label, SITES[nodule.site], headline, provisional && "provisional");
    const attributes = { class: code, title, "aria-current": nodule.id === panel.selected };
    return button([h("bdi", nodule.label), action], () => panel.select(nodule), attributes);
  };
  return (
    panel.nodules.length > 1 &&
    h("div.overview", { role: "group", "aria-label": "Nodules" }, panel.nodules.map(tab))
  );
}

export function noduleCard(panel, nodule) {
  const isOpen = panel.selected === nodule.id;
  return h(
    `article.card.${nodule.action.code}`,
    { "data-key": nodule.id, "aria-label": nodule.label, "aria-current": isOpen },
    heading(panel, nodule, isOpen),
    briefResults(nodule),
    isOpen &&
      h(
        "div.body",
        reasoning(panel, nodule),
        descriptors(panel, nodule),
        results(nodule),
        more(panel, nodule),
      ),
  );
}

function heading(panel, nodule, isOpen) {
  const { action, measurements } = nodule;
  const size = measurements.max_diameter_mm;
  const lines = [
    h(
      "span.action",
      h("span.sign", { "aria-hidden": true }, actionSign(action.code)),
      h("b", action.headline),
      action.provisional && h("span.tag", "Provisional"),
    ),
    h(
      "span.about",
      h("bdi", nodule.label),
      " · ",
      dotted(
        SITES[nodule.site] ?? "Side not given",
        size ? `${size.toFixed(1)} mm` : !measurements.suv_max && "Size not known",
        measurements.suv_max && `SUVmax ${measurements.suv_max.toFixed(2)}`,
      ),
    ),
    hasUltrasound(nodule) && h("span.level", guidelineLine(nodule)),
  ];
  return h(
    "h3",
    button(lines, () => panel.select(nodule), { "aria-expanded": isOpen }),
  );
}

function reasoning(panel, { action }) {
  const titles = action.not_supplied?.map((name) => panel.live.vocabulary.facts[name].title);
  return h(
    "div.reasoning",
    h("p", action.text),
    action.second_opinions?.map((text) => h("p.opinion", h("b", "Second opinion. "), text)),
    titles && h("p.note", `Not supplied: ${titles.join(", ")}.`),
  );
}

/** The names of the facts for which the action or a model is waiting. */
export function needs(nodule) {
  return [nodule.action, ...Object.values(nodule.results)].flatMap((part) => part.needs ?? []);
}

function descriptors(panel, nodule) {
  const rows = factRows(panel, nodule.id, ALWAYS_SHOWN, nodule.action.needs);
  return h("div.facts", hasUltrasound(nodule) ? rows : rows.slice(DESCRIPTORS.length));
}

function more(panel, nodule) {
  const { facts } = panel.live.vocabulary;
  const names = Object.keys(facts).filter((name) => !facts[name].patient && !ALWAYS_SHOWN.includes(name));
  const notes = new Set(nodule.views.flatMap((view) => view.notes ?? []));
  const others = names.filter((name) => !STIFFNESS.includes(name));
  return h(
    "div.more",
    [...notes].map((note) => h("p.caution", "⚠ ", capital(note))),
    factSection(panel, "Stiffness", nodule.id, STIFFNESS, needs(nodule)),
    factSection(panel, "Other descriptors and history", nodule.id, others, needs(nodule)),
    h(
      "details.views",
      h("summary", `Views and measurements (${nodule.views.length})`),
      h(
        "ul",
        nodule.views.map((view) => viewRow(panel, nodule, view)),
      ),
      joining(panel, nodule),
      panel.problemAt(`${nodule.id}/views`),
    ),
  );
}

const MEASUREMENTS = {
  max_diameter_mm: (v) => `${v.toFixed(1)} mm`,
  short_axis_mm: (v) => `short axis ${v.toFixed(1)} mm`,
  volume_ml: (v) => `${v.toFixed(2)} mL`,
  suv_max: (v) => `SUVmax ${v.toFixed(2)}`,
  suv_mean: (v) => `SUVmean ${v.toFixed(2)}`,
  suv_peak: (v) => `SUVpeak ${v.toFixed(2)}`,
  tlg_g: (v) => `TLG ${v.toFixed(1)} g`,
  time_to_peak_s: (v) => `peak at ${v.toFixed(1)} s`,
  peak_intensity: (v) => `peak intensity ${v.toFixed(0)}`,
};

function viewRow(panel, nodule, view) {
  const { view_kinds: kinds } = panel.live.vocabulary;
  const change = (what, body) => {
    const sent = panel.live.change(
      "POST",
      `/views/${what}`,
      { key: view.key, ...body },
      { version: nodule.id },
    );
    panel.attempt(`${nodule.id}/views`, sent);
  };
  const remove = () => confirm(`Remove this outline of ${nodule.label}?`) && change("remove");
  const measured = Object.entries(MEASUREMENTS).map(
    ([key, words]) => view.measurements?.[key] && words(view.measurements[key]),
  );
  const kindChip = (kind) =>
    button(capital(kinds[kind]), () => change("kind", { kind }), { "aria-pressed": kind === view.kind });
  return h(
    "li",
    { "data-key": view.key },
    h("p", h("b", dotted(capital(kinds[view.kind]), view.plane, view.frame && `frame ${view.frame}`))),
    h("p.note", dotted(...measured)),
    view.kind !== "pet" &&
      h(
        "div.chips",
        { role: "group", "aria-label": "This image is" },
        Object.keys(kinds)
          .filter((kind) => kind !== "pet")
          .map(kindChip),
      ),
    h(
      "div.buttons",
      button("Show", () => panel.select(nodule, view)),
      nodule.views.length > 1 && button("Make it a nodule of its own", () => change("separate")),
      panel.live.study.drawings.includes(view.key) && button("Remove outline", remove),
    ),
  );
}

function joining(panel, nodule) {
  const others = panel.nodules.filter(({ id }) => id !== nodule.id);
  const join = (other) => {
    const warning = "Of two outlines on one picture, the newer is kept.";
    if (!confirm(`Are ${nodule.label} and ${other.label} one nodule? ${warning}`)) return;
    const versions = { version: nodule.id, other_version: other.id };
    const sent = panel.live.change(
      "POST",
      path`/nodules/${nodule.id}/join`,
      { other_id: other.id },
      versions,
    );
    panel.attempt(`${nodule.id}/views`, sent);
  };
  return h(
    "div.buttons",
    others.map((other) => button(`Join with ${other.label}`, () => join(other))),
  );
}
