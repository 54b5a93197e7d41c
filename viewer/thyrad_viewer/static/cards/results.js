// What the models say of a nodule. Nothing here knows any plugin: a result carries its own words.

import { h } from "../dom.js";
import { ORIGINS, capital, dotted, percent, rounded } from "../words.js";

const isScored = (result) => result.status === "scored";
const isGuideline = (result) => result.roles?.includes("guideline");

/** The guideline's level and points, as far as they are known. */
export function guidelineLine(nodule) {
  const result = Object.values(nodule.results).find(isGuideline);
  if (!result) return null;
  if (!isScored(result)) return `${result.title}: ${result.reason}`;
  return dotted(result.labels?.[result.category], ...(result.scores ?? []).map(scoreText));
}

/** Each model's leading figure, for a card that is closed. */
export function briefResults(nodule) {
  const results = Object.values(nodule.results).filter((result) => isScored(result) && !isGuideline(result));
  return h("ul.brief", results.map((result) => h("li", h("span", result.title), h("b", leadingFigure(result)))));
}

function leadingFigure(result) {
  const chances = Object.entries(result.probabilities ?? {});
  if (!chances.length) return result.labels?.[result.category] ?? (result.scores ?? []).map(scoreText)[0];
  const [key, chance] = chances.find(([key]) => key === "malignant") ?? chances.toSorted((a, b) => b[1] - a[1])[0];
  return `${result.labels[key]} ${percent(chance)}`;
}

export function results(nodule) {
  const all = Object.entries(nodule.results);
  const others = all.filter(([, result]) => !isScored(result) && !isGuideline(result));
  const failed = others.filter(([, result]) => result.failed).length;
  return h(
    "div.results",
    all.filter(([, result]) => isScored(result) && !isGuideline(result)).map(scored),
    all.filter(([, result]) => isScored(result) && isGuideline(result)).map(scored),
    others.length > 0 &&
      h(
        "details.unscored",
        h("summary", `What would let the other models run (${others.length})`, failed > 0 && `: ${failed} failed`),
        h("dl", others.map(([, { title, reason }]) => [h("dt", title), h("dd", reason)])),
      ),
  );
}

function scored([name, result]) {
  const prevalence = result.prevalence && `at ${percent(result.prevalence)} prevalence of cancer`;
  return h(
    "section.result",
    { "data-key": name },
    h("h4", result.title, result.forecast && h("span.tag", "Forecast, not a result")),
    h(`p.origin.${result.origin}`, dotted(ORIGINS[result.origin], prevalence)),
    result.out_of_range && h("p.caution", "⚠ ", result.out_of_range),
    result.category && h("p.figure", `${result.category_title}: `, h("b", result.labels[result.category])),
    result.probabilities && h("table.chances", Object.keys(result.probabilities).map((key) => bar(result, key))),
    result.scores?.map((score) => h("p.figure", `${score.title}: `, h("b", scoreValue(score)))),
    result.drivers && h("ul.drivers", { "aria-label": "Main reasons" }, result.drivers.map((d) => driver(result, d))),
    result.notes?.map((note) => h("p.note", note)),
  );
}

function bar(result, key) {
  const chance = result.probabilities[key];
  return h(
    "tr",
    h("th", { scope: "row" }, capital(result.labels[key])),
    h("td", h("meter", { value: chance, "aria-hidden": true })),
    h("td", percent(chance)),
  );
}

function driver(result, { text, effect, towards }) {
  const outcome = result.labels?.[towards]?.toLowerCase();
  const direction = outcome && `${effect > 0 ? "for" : "against"} ${outcome}`;
  return h("li", h("span.sign", { "aria-hidden": true }, effect > 0 ? "↑" : "↓"), h("span", text, direction && h("i", ` ${direction}`)));
}

const scoreText = (score) => `${score.title} ${scoreValue(score)}`;

function scoreValue({ value, unit }) {
  // UCUM writes "no unit" as 1, and a mere annotation in braces.
  return unit === "1" || unit.startsWith("{") ? rounded(value) : `${rounded(value)} ${unit}`;
}
