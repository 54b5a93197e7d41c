// Controls for facts, built from the vocabulary that the server gives.

import { button, h } from "../dom.js";

export const DESCRIPTORS = ["composition", "echogenicity", "shape", "margin", "echogenic_foci"];

const SOURCES = {
  measured: "measured",
  header: "from DICOM",
  report: "from a report",
  laboratory: "from the lab",
};

/** The rows for the facts `names` of a nodule, or of the patient. `needed` ones are marked while they are empty. */
export function factRows(panel, noduleId, names, needed = []) {
  return names.map((name) => {
    const form = panel.live.vocabulary.facts[name];
    const fact = panel.live.fact(noduleId, name);
    const where = `${noduleId}/${name}`;
    const set = (value) => panel.attempt(where, panel.live.setFact(noduleId, name, value));
    const isChoice = form.control === "one" || form.control === "several";
    const remark = fact ? SOURCES[fact.source] : needed.includes(name) && "needed";
    return h(
      `div.fact.${form.control}`,
      {
        "data-key": name,
        role: "group",
        "aria-label": form.title,
        title: fact?.author && `Entered by ${fact.author}`,
      },
      h("span.name", form.title, remark && h(fact ? "i" : "i.needed", remark)),
      isChoice ? chips(form, fact, set) : typed(form, fact, set),
      panel.problemAt(where),
    );
  });
}

/** The same rows, folded away under a title. */
export function factSection(panel, title, noduleId, names, needed) {
  const given = names.filter((name) => panel.live.fact(noduleId, name)).length;
  return h(
    "details",
    { "data-key": title },
    h("summary", title, given > 0 && ` (${given} given)`),
    h("div.facts", factRows(panel, noduleId, names, needed)),
  );
}

function chips(form, fact, set) {
  const chosen = fact?.value.split("+") ?? [];
  const values = Object.keys(form.choices);
  const choose = (value) => {
    // A click on a value from elsewhere confirms it; one on the reader's own withdraws it.
    const withdraw = chosen.includes(value) && fact.source === "reader";
    const keepsOthers = form.control === "several" && value !== "none";
    const others = keepsOthers ? chosen.filter((other) => other !== value && other !== "none") : [];
    set([...others, ...(withdraw ? [] : [value])].join("+") || null);
  };
  const tabStop = chosen[0] ?? values[0];
  return h(
    "div.chips",
    { onkeydown: (event) => onKey(event, form) },
    values.map((value) =>
      button(form.choices[value], (event) => event.detail < 2 && choose(value), {
        "aria-pressed": chosen.includes(value),
        tabindex: value === tabStop ? 0 : -1,
      }),
    ),
  );
}

/** Arrows move within a row; a digit picks that value and goes on to the next row. */
function onKey(event, form) {
  if (event.ctrlKey || event.altKey || event.metaKey) return;
  const row = event.currentTarget;
  const buttons = [...row.children];
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const picked = /^[1-9]$/.test(event.key) && buttons[event.key - 1];
  if (!step && !picked) return;
  event.preventDefault();
  if (step) return buttons.at((buttons.indexOf(event.target) + step) % buttons.length).focus();
  if (event.repeat) return;
  const next =
    form.control === "one" && row.parentElement.nextElementSibling?.querySelector("[tabindex='0'], input");
  picked.click();
  (next || picked).focus();
}

function typed(form, fact, set) {
  const isLab = form.control === "lab";
  return h(
    "label.typed",
    h("input", {
      value: fact?.value ?? "",
      "aria-label": form.title,
      inputmode: isLab ? "text" : "decimal",
      autocomplete: "off",
      placeholder: isLab && `value ${form.unit} (low-high)`,
      onchange: (event) => set(event.target.value.trim() || null),
    }),
    !isLab && h("span", form.unit),
  );
}
